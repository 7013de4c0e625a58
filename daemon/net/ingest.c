#include "daemon/net/ingest.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/net/socket.h"
#include "daemon/net/zeromq_frames.h"

/* When the endpoint closes, it reads at most this many times its high-water mark. Otherwise a
 * producer that never pauses would keep the daemon from exiting. */
enum { QUEUES_READ_AT_CLOSE = 16 };

struct ingest {
    struct net_context *net;
    const struct endpoint *endpoint;
    struct socket *socket; /* NULL once the endpoint is closed */
    struct sender sender;
    bool closed;
};

static void update_pause(void *context) {
    struct ingest *ingest = context;
    if (ingest->socket)
        socket_pause(ingest->socket, ingest->closed || ingest_is_pushing_back(ingest));
}

static void reply(void *context, const struct frame *frame, const struct error *reason) {
    struct ingest *ingest = context;
    struct error answer = {"OK"};
    if (reason)
        error_set(&answer, "%s: %s", outcome_names[loss_outcome(frame->loss)], reason->text);
    socket_send(ingest->socket, answer.text, strlen(answer.text), false);
}

static void on_message(void *context, struct parts *parts) {
    struct ingest *ingest = context;
    if (!zeromq_read_frames(ingest->net, &ingest->sender, 0, parts->list, parts->count) &&
        ingest->sender.on_ended)
        reply(ingest, NULL, NULL);
    ingest->net->callbacks.on_change(ingest->net->callbacks.context);
    update_pause(ingest);
}

struct ingest *ingest_create(struct net_context *net, struct endpoint *endpoint,
                             struct error *error) {
    struct ingest *ingest = must(malloc(sizeof *ingest));
    *ingest = (struct ingest){
        .net = net,
        .endpoint = endpoint,
        .sender = {ingest, update_pause, endpoint->pattern == PATTERN_REP ? reply : NULL,
                   .stream = endpoint->stream, .number = ++net->senders},
    };
    const struct socket_option options[] = {{ZMQ_RCVHWM, endpoint->hwm}, {0}};
    struct socket_handler handler = {ingest, on_message};
    ingest->socket = socket_create(net, endpoint, options, &handler, error);
    if (ingest->socket)
        return ingest;
    free(ingest);
    return NULL;
}

void ingest_destroy(struct ingest *ingest) {
    if (!ingest)
        return;
    socket_destroy(ingest->socket);
    free(ingest);
}

bool ingest_is_pushing_back(const struct ingest *ingest) {
    return ingest->sender.unadmitted > 0;
}

void ingest_close(struct ingest *ingest) {
    ingest->closed = true;
    update_pause(ingest);
    if (ingest->endpoint->pattern == PATTERN_REP)
        return; /* a reply may still be due, and REQ producers count no frame as sent without one */
    socket_drain(ingest->socket, QUEUES_READ_AT_CLOSE * (size_t)ingest->endpoint->hwm);
    socket_destroy(ingest->socket);
    ingest->socket = NULL;
}
