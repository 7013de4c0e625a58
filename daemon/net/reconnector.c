/* libzmq has no event that says it has stopped reconnecting. When it will try again, it reports a
 * retry directly after the disconnection. So a disconnection is final if no event follows it for a
 * whole period. */
#include "daemon/net/reconnector.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <zmq.h>

#include "daemon/loop/handle.h"
#include "daemon/net/address.h"
#include "proto/base/quantity.h"

enum {
    PERIOD_MS = 250,
    EVENTS = ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_CONNECT_RETRIED,
};

static const char *const peer_types[] = {
    [PATTERN_PULL] = "PUSH",    [PATTERN_SUB] = "PUB",   [PATTERN_REP] = "REQ",
    [PATTERN_PUB] = "SUB",      [PATTERN_PUSH] = "PULL", [PATTERN_REQ] = "REP",
    [PATTERN_ROUTER] = "DEALER"};

struct reconnector {
    struct net_context *net;
    const struct endpoint *endpoint;
    void *zmq, *monitor;
    uv_timer_t timer;
    bool disconnected;     /* and libzmq has not tried again since */
    bool handshake_done;   /* on the latest connection */
    bool refusal_reported; /* since the last handshake that succeeded */
};

/* Returns whether there were any events. Each event has two parts: its number and value, and then
 * the address. */
static bool read_events(struct reconnector *reconnector) {
    bool any = false;
    uint16_t event = 0;
    while (TEMP_FAILURE_RETRY(zmq_recv(reconnector->monitor, &event, sizeof event, ZMQ_DONTWAIT)) >=
           0) {
        TEMP_FAILURE_RETRY(zmq_recv(reconnector->monitor, NULL, 0, ZMQ_DONTWAIT));
        any = true;
        reconnector->disconnected = event == ZMQ_EVENT_DISCONNECTED;
        if (!reconnector->disconnected)
            reconnector->handshake_done = event == ZMQ_EVENT_HANDSHAKE_SUCCEEDED;
        if (reconnector->handshake_done)
            reconnector->refusal_reported = false;
    }
    return any;
}

static bool has_unread_messages(void *zmq) {
    int events = 0;
    TEMP_FAILURE_RETRY(zmq_getsockopt(zmq, ZMQ_EVENTS, &events, &(size_t){sizeof events}));
    return events & ZMQ_POLLIN;
}

static void report(struct reconnector *reconnector) {
    const struct endpoint *endpoint = reconnector->endpoint;
    if (reconnector->refusal_reported)
        return;
    struct error warning;
    int64_t largest = 0;
    zmq_getsockopt(reconnector->zmq, ZMQ_MAXMSGSIZE, &largest, &(size_t){sizeof largest});
    if (reconnector->handshake_done)
        error_set(&warning,
                  "a message from the peer of %s was lost, because it was damaged or had a part of "
                  "more than %s; connecting again. If frames are that large, raise --max-frame",
                  endpoint_text(endpoint).text, size_text((size_t)largest).text);
    else
        error_set(&warning,
                  "the handshake with the peer of %s failed; check that it is a ZeroMQ %s socket "
                  "that admits this daemon and agrees on CURVE. The daemon keeps trying",
                  endpoint_text(endpoint).text, peer_types[endpoint->pattern]);
    reconnector->refusal_reported = !reconnector->handshake_done;
    net_warn(reconnector->net, &warning);
}

static void on_timer(uv_timer_t *timer) {
    struct reconnector *reconnector = timer->data;
    /* Disconnecting would discard the messages that arrived before the error. */
    if (read_events(reconnector) || !reconnector->disconnected ||
        has_unread_messages(reconnector->zmq))
        return;
    report(reconnector);
    const char *address = reconnector->endpoint->address;
    TEMP_FAILURE_RETRY(zmq_disconnect(reconnector->zmq, address));
    reconnector->handshake_done = false;
    reconnector->disconnected = !address_connect(reconnector->zmq, address, &(struct error){""});
}

struct reconnector *reconnector_create(struct net_context *net, const struct endpoint *endpoint,
                                       void *zmq, struct error *error) {
    char *address = text_format("inproc://monitor-%p", zmq);
    void *monitor = zmq_socket(net->zmq, ZMQ_PAIR);
    /* The queue has no limit, because a full one would block libzmq's I/O thread. */
    bool ok =
        (monitor && zmq_setsockopt(monitor, ZMQ_RCVHWM, &(int){0}, sizeof(int)) == 0 &&
         zmq_socket_monitor(zmq, address, EVENTS) == 0 && zmq_connect(monitor, address) == 0) ||
        FAIL(error, "cannot watch %s: %s; check `ulimit -n`", endpoint->address,
             zmq_strerror(errno));
    free(address);
    if (!ok) {
        zmq_socket_monitor(zmq, NULL, 0);
        zmq_close(monitor);
        return NULL;
    }
    struct reconnector *reconnector = must(malloc(sizeof *reconnector));
    *reconnector = (struct reconnector){net, endpoint, zmq, monitor};
    uv_timer_init(net->loop, &reconnector->timer);
    reconnector->timer.data = reconnector;
    uv_timer_start(&reconnector->timer, on_timer, PERIOD_MS, PERIOD_MS);
    return reconnector;
}

void reconnector_destroy(struct reconnector *reconnector) {
    if (!reconnector)
        return;
    zmq_socket_monitor(reconnector->zmq, NULL, 0); /* first, or an event would wait for a reader */
    zmq_close(reconnector->monitor);
    handle_close_and_free_data(&reconnector->timer);
}
