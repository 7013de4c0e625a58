#include "daemon/net/network.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/loop/handle.h"
#include "daemon/loop/workers.h"
#include "daemon/net/authenticator.h"
#include "daemon/net/client.h"
#include "daemon/net/fan_out.h"
#include "daemon/net/ingest.h"
#include "daemon/net/loans.h"
#include "daemon/net/publisher.h"
#include "daemon/net/server.h"

enum { QUIET_MS = 100, CLOSING_MAX_MS = 1000 };
enum { SOCKETS_MAX = 16 * 1024 }; /* each plain subscriber needs one */

struct network {
    struct net_context net;
    struct ingest *ingests[ENDPOINTS_MAX];
    struct publisher *publishers[ENDPOINTS_MAX];
    size_t ingest_count, publisher_count;
    struct authenticator *authenticator;

    uv_timer_t closing;
    uint64_t closing_deadline_ms, arrivals_seen;
};

static bool fail_with_flag(const char *flag, struct error *error) {
    error_prefix(error, "%s", flag);
    return false;
}

static bool open_endpoints(struct network *network, struct error *error) {
    struct net_context *net = &network->net;
    struct endpoints *endpoints = &net->settings.endpoints;
    network->ingest_count = endpoints->ingest.count;
    network->publisher_count = endpoints->publish.count;
    for (size_t i = 0; i < network->ingest_count; i++)
        if (!(network->ingests[i] = ingest_create(net, &endpoints->ingest.items[i], error)))
            return fail_with_flag("--ingest", error);
    for (size_t i = 0; i < network->publisher_count; i++)
        if (!(network->publishers[i] = publisher_create(net, &endpoints->publish.items[i], error)))
            return fail_with_flag("--publish", error);
    net->server = server_create(net, error);
    return net->server;
}

static void on_returned(void *context) {
    struct net_context *net = context;
    server_flush(net->server);
    net->callbacks.on_change(net->callbacks.context);
}

struct network *network_create(uv_loop_t *loop, const struct net_settings *settings,
                               const struct net_callbacks *callbacks, struct error *error) {
    void *zmq = zmq_ctx_new();
    if (!zmq) {
        error_set(error, "cannot start ZeroMQ: %s", zmq_strerror(errno));
        return NULL;
    }
    zmq_ctx_set(zmq, ZMQ_IO_THREADS, 2 * settings->io_threads);
    zmq_ctx_set(zmq, ZMQ_MAX_SOCKETS, SOCKETS_MAX);
    struct network *network = must(calloc(1, sizeof *network));
    network->net = (struct net_context){loop, zmq, *settings, *callbacks};
    network->net.pixel_workers = workers_create(loop, "pixels", uv_available_parallelism());
    network->net.loans = loans_create(loop, on_returned, &network->net);
    network->net.fan_out = fan_out_create(&network->net);
    uv_timer_init(loop, &network->closing);
    network->closing.data = network;
    if ((network->authenticator = authenticator_create(&network->net, error)) &&
        open_endpoints(network, error))
        return network;
    network_destroy(network);
    return NULL;
}

void network_destroy(struct network *network) {
    for (size_t i = 0; i < network->ingest_count; i++)
        ingest_destroy(network->ingests[i]);
    for (size_t i = 0; i < network->publisher_count; i++)
        publisher_destroy(network->publishers[i]);
    server_destroy(network->net.server);
    authenticator_destroy(network->authenticator);
    TEMP_FAILURE_RETRY(zmq_ctx_term(network->net.zmq));
    loans_destroy(network->net.loans);
    workers_destroy(network->net.pixel_workers);
    fan_out_destroy(network->net.fan_out);
    handle_close_and_free_data(&network->closing);
}

enum demand network_demand(const struct network *network, const struct topic *topic, bool sampled) {
    return server_demand(network->net.server, topic, sampled);
}

void network_count_omitted(struct network *network, const struct topic *topic, size_t frames) {
    server_count_omitted(network->net.server, topic, frames);
}

void network_announce(struct network *network, const struct topic *topic) {
    server_announce(network->net.server, topic);
}

void network_deliver(struct network *network, struct result *result) {
    server_deliver(network->net.server, result);
}

void network_publish(struct network *network, struct result *result) {
    for (size_t i = 0; i < network->publisher_count; i++)
        publisher_deliver(network->publishers[i], result);
}

void network_answer(struct network *network, uint64_t number, const struct message *answer,
                    const char *body) {
    struct client *client = server_find(network->net.server, number);
    if (client)
        client_answer(client, answer, body);
}

bool network_awaits_answer(const struct network *network, uint64_t number) {
    const struct client *client = server_find(network->net.server, number);
    return client && client->awaits_answer;
}

void network_report_failure(struct network *network, const struct topic *topic,
                            const struct error *reason) {
    server_report_failure(network->net.server, topic, reason);
}

void network_review_topics(struct network *network) {
    server_review_topics(network->net.server);
}

bool network_blocks_stream(const struct network *network, const struct name *stream, bool drops) {
    for (size_t i = 0; i < network->publisher_count; i++)
        if (publisher_blocks_stream(network->publishers[i], stream))
            return true;
    return server_is_full(network->net.server, stream) ||
           (!drops && fan_out_blocks_stream(network->net.fan_out, stream));
}

/* A plain ZeroMQ producer counts a frame as sent while the frame is still in a network buffer. So
 * the daemon keeps reading until no more frames arrive, or for at most CLOSING_MAX_MS. The timer
 * keeps running after that, so that the publishers notice their own timeouts. */
static void close_when_quiet(uv_timer_t *timer) {
    struct network *network = timer->data;
    struct net_context *net = &network->net;
    bool quiet = net->arrivals == network->arrivals_seen;
    network->arrivals_seen = net->arrivals;
    for (size_t i = 0; i < network->ingest_count; i++)
        quiet = quiet && !ingest_is_pushing_back(network->ingests[i]);
    if (!net->closed && !quiet && uv_now(net->loop) < network->closing_deadline_ms)
        return;
    for (size_t i = 0; !net->closed && i < network->ingest_count; i++)
        ingest_close(network->ingests[i]);
    net->closed = true;
    net->callbacks.on_change(net->callbacks.context);
}

void network_close(struct network *network) {
    if (network->net.stopping)
        return;
    network->net.stopping = true;
    network->closing_deadline_ms = uv_now(network->net.loop) + CLOSING_MAX_MS;
    network->arrivals_seen = network->net.arrivals;
    uv_timer_start(&network->closing, close_when_quiet, QUIET_MS, QUIET_MS);
}

bool network_is_finished(const struct network *network) {
    bool finished = network->net.closed && server_is_finished(network->net.server) &&
                    fan_out_is_finished(network->net.fan_out);
    for (size_t i = 0; i < network->publisher_count; i++)
        finished = finished && publisher_is_empty(network->publishers[i]);
    return finished;
}

const struct endpoints *network_endpoints(const struct network *network) {
    return &network->net.settings.endpoints;
}

struct net_usage network_usage(const struct network *network) {
    struct net_usage usage = {0};
    for (size_t i = 0; i < network->publisher_count; i++)
        publisher_add_usage(network->publishers[i], &usage);
    fan_out_add_usage(network->net.fan_out, &usage);
    server_add_usage(network->net.server, &usage);
    return usage;
}
