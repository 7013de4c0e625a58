#include "daemon/net/server.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/loop/handle.h"
#include "daemon/net/authenticator.h"
#include "daemon/net/listener.h"
#include "daemon/net/requests.h"
#include "daemon/net/subscriber.h"

enum {
    /* Credit limits how many of these messages are results. The others, such as the acks for a
     * whole queue, are short. */
    MESSAGES_OUT_PER_PEER = 4 * QUOTA_ITEMS_MAX,
    TICKS_PER_PING = 1000 / CLIENT_TICK_MS,
    ANNOUNCED_MAX = 4, /* subscribers of a topic, each of which then polls on a core */
};

/* One serve endpoint. */
struct serve_socket {
    struct server *server;
    struct socket *socket;
};

struct server {
    struct net_context *net;
    struct serve_socket serve_sockets[ENDPOINTS_MAX];
    struct listener *listener;
    uv_timer_t timer; /* runs only while there are clients */
    struct client *clients[CLIENTS_MAX];
    size_t count;
    uint64_t ticks, cut_off;
};

/* Clients are freed only here, so that a failed send never frees a client that its caller is
 * using. */
static void remove_unused_clients(struct server *server) {
    size_t kept = 0;
    for (size_t i = 0; i < server->count; i++) {
        if (client_is_in_use(server->clients[i]))
            server->clients[kept++] = server->clients[i];
        else
            client_destroy(server->clients[i]);
    }
    server->count = kept;
    if (!kept)
        uv_timer_stop(&server->timer);
}

static void on_tick(uv_timer_t *timer) {
    struct server *server = timer->data;
    const struct net_callbacks *callbacks = &server->net->callbacks;
    bool ping = ++server->ticks % TICKS_PER_PING == 0;
    for (size_t i = 0; i < server->count; i++) {
        struct error reason;
        if (!client_tick(server->clients[i], ping, &reason)) {
            server->cut_off++;
            error_set(&reason, "a subscriber was %s; it was %s", reason.text,
                      client_text(server->clients[i]).text);
            net_warn(server->net, &reason);
        }
    }
    remove_unused_clients(server);
    callbacks->on_change(callbacks->context);
}

static bool prepare_to_add_client(struct server *server, struct error *error) {
    remove_unused_clients(server);
    if (!server->count)
        uv_timer_start(&server->timer, on_tick, CLIENT_TICK_MS, CLIENT_TICK_MS);
    return server->count < CLIENTS_MAX ||
           FAIL(error, "the limit of %d clients is reached; close one, or use the plain sockets",
                CLIENTS_MAX);
}

static bool answer(struct server *server, struct request *request, struct error *error) {
    for (size_t i = 0; request->message.type == MESSAGE_HELLO && i < server->count; i++) {
        const struct client *other = server->clients[i];
        const struct name *stream = *request->message.stream.text ? &request->message.stream
                                                                  : &request->client->sender.stream;
        request->has_other_producer |= other != request->client && other->is_producer &&
                                       name_equal(&other->sender.stream, stream);
    }
    return request_answer(server->net, request, error);
}

/* The serve endpoint */

static bool find_client(struct server *server, struct request *request, struct error *error) {
    const struct peer *peer = &request->peer;
    for (size_t i = 0; i < server->count && !request->client; i++) {
        const struct peer *known = &server->clients[i]->peer;
        if (known->socket == peer->socket && known->id_size == peer->id_size &&
            memcmp(known->id, peer->id, peer->id_size) == 0)
            request->client = server->clients[i];
    }
    if (request->client || !request_needs_client(request))
        return true;
    if (prepare_to_add_client(server, error))
        request->client = server->clients[server->count++] = client_create(server->net, peer);
    return request->client;
}

/* ROUTER gives [id, message, ...], or from a REQ socket [id, "", message, ...]. */
static void on_message(void *context, struct parts *parts) {
    const struct serve_socket *serve_socket = context;
    struct server *server = serve_socket->server;
    struct request request = {.peer.socket = serve_socket->socket};
    struct peer *peer = &request.peer;
    peer->id_size = MIN(zmq_msg_size(&parts->list[0]), sizeof peer->id);
    memcpy(peer->id, zmq_msg_data(&parts->list[0]), peer->id_size);
    peer->delimited = parts->count > 2 && !zmq_msg_size(&parts->list[1]);
    zmq_msg_t *text = &parts->list[1 + peer->delimited];
    request.parts = text + 1;
    request.may_change =
        authenticator_is_admin(server->net, socket_endpoint(serve_socket->socket), text);
    request.part_count = parts->count - 2 - peer->delimited;

    struct message refusal = {MESSAGE_ERROR};
    if (!message_parse(zmq_msg_data(text), zmq_msg_size(text), &request.message, &refusal.reason) ||
        !find_client(server, &request, &refusal.reason) ||
        !answer(server, &request, &refusal.reason))
        peer_send(peer, &refusal, NULL);
    server->net->callbacks.on_change(server->net->callbacks.context);
}

/* The local socket */

static void on_local_message(void *context, const struct message *message, const char *body,
                             size_t body_size) {
    struct client *client = context;
    zmq_msg_t part;
    zmq_msg_init_data(&part, (void *)body, body_size, NULL, NULL);
    struct request request = {client->peer, *message, client, &part, 1, true};
    struct message refusal = {MESSAGE_ERROR};
    if (!answer(client->net->server, &request, &refusal.reason))
        peer_send(&client->peer, &refusal, NULL);
    zmq_msg_close(&part);
}

static void on_local_change(void *context) {
    struct client *client = context;
    if (!local_is_open(client->peer.connection))
        client_reset(client);
    subscriber_flush(client);
    client->net->callbacks.on_change(client->net->callbacks.context);
}

/* A client that is refused here tries the serve endpoint next, which tells it the reason. */
static void on_local_client(void *context, int socket) {
    struct server *server = context;
    struct error ignored;
    if (!server->net->closed && prepare_to_add_client(server, &ignored))
        server->clients[server->count++] = client_create_local(
            server->net, socket, (struct local_handler){NULL, on_local_message, on_local_change});
    else
        close(socket);
}

/* Both transports */

static bool open_serve_socket(struct serve_socket *serve_socket, struct endpoint *endpoint,
                              struct error *error) {
    const struct socket_option options[] = {{ZMQ_SNDHWM, MESSAGES_OUT_PER_PEER},
                                            {ZMQ_RCVHWM, endpoint->hwm},
                                            {ZMQ_ROUTER_MANDATORY, true},
                                            {ZMQ_ROUTER_HANDOVER, true},
                                            {0}};
    serve_socket->socket = socket_create(serve_socket->server->net, endpoint, options,
                                         &(struct socket_handler){serve_socket, on_message}, error);
    return serve_socket->socket;
}

struct server *server_create(struct net_context *net, struct error *error) {
    struct server *server = must(calloc(1, sizeof *server));
    struct endpoint_list *serve = &net->settings.endpoints.serve;
    server->net = net;
    uv_timer_init(net->loop, &server->timer);
    server->timer.data = server;
    bool open = true;
    for (size_t i = 0; open && i < serve->count; i++) {
        server->serve_sockets[i].server = server;
        open = open_serve_socket(&server->serve_sockets[i], &serve->items[i], error);
    }
    if (open && (server->listener = listener_create(net, on_local_client, server, error)))
        return server;
    error_prefix(error, open ? "--local" : "--serve");
    server_destroy(server);
    return NULL;
}

void server_destroy(struct server *server) {
    if (!server)
        return;
    for (size_t i = 0; i < server->count; i++) {
        client_disconnect(server->clients[i], "the daemon is stopping", false);
        client_destroy(server->clients[i]);
    }
    listener_destroy(server->listener);
    for (size_t i = 0; i < COUNT(server->serve_sockets); i++)
        socket_destroy(server->serve_sockets[i].socket);
    handle_close_and_free_data(&server->timer);
}

struct client *server_find(const struct server *server, uint64_t number) {
    for (size_t i = 0; i < server->count; i++)
        if (server->clients[i]->sender.number == number)
            return server->clients[i];
    return NULL;
}

void server_review_topics(struct server *server) {
    for (size_t i = 0; i < server->count; i++)
        subscriber_review_topic(server->clients[i]);
}

void server_report_failure(struct server *server, const struct topic *topic,
                           const struct error *reason) {
    for (size_t i = 0; i < server->count; i++)
        if (subscriber_wants(server->clients[i], topic, true))
            subscriber_report_failure(server->clients[i], reason);
}

enum demand server_demand(const struct server *server, const struct topic *topic, bool sampled) {
    enum demand demand = DEMAND_NONE;
    for (size_t i = 0; i < server->count; i++) {
        const struct client *client = server->clients[i];
        if (!subscriber_wants(client, topic, sampled) || subscriber_is_skipping(client))
            continue;
        if (client->mode == DELIVERY_ALL && !client->skips && !client->sampled)
            return DEMAND_REQUIRED;
        demand = DEMAND_OPTIONAL;
    }
    return demand;
}

void server_count_omitted(struct server *server, const struct topic *topic, size_t frames) {
    for (size_t i = 0; i < server->count; i++)
        if (subscriber_wants(server->clients[i], topic, false))
            server->clients[i]->skipped += frames;
}

void server_announce(struct server *server, const struct topic *topic) {
    for (size_t i = 0, woken = 0; i < server->count && woken < ANNOUNCED_MAX; i++)
        woken += subscriber_wants(server->clients[i], topic, false) &&
                 subscriber_announce(server->clients[i]);
}

void server_deliver(struct server *server, struct result *result) {
    for (size_t i = 0; i < server->count; i++)
        if (subscriber_wants(server->clients[i], &result->topic, result->sampled))
            subscriber_deliver(server->clients[i], result);
}

void server_flush(struct server *server) {
    for (size_t i = 0; i < server->count; i++)
        subscriber_flush(server->clients[i]);
}

bool server_is_full(const struct server *server, const struct name *stream) {
    for (size_t i = 0; i < server->count; i++) {
        const struct client *client = server->clients[i];
        if (subscriber_is_full(client) && name_equal(&client->topic.stream, stream))
            return true;
    }
    return false;
}

bool server_is_finished(const struct server *server) {
    for (size_t i = 0; i < server->count; i++) {
        const struct client *client = server->clients[i];
        if (subscriber_has_unsent(client) ||
            (client->peer.connection && local_is_busy(client->peer.connection)))
            return false;
    }
    return true;
}

void server_add_usage(const struct server *server, struct net_usage *usage) {
    usage->clients = (const struct client *const *)server->clients;
    usage->client_count = server->count;
    usage->cut_off = server->cut_off;
}
