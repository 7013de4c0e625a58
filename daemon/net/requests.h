/* What clients ask of the daemon, through the serve endpoint or the local socket. */
#pragma once

#include <zmq.h>

#include "daemon/net/client.h"

struct request {
    struct peer peer;
    struct message message;
    struct client *client; /* NULL for a peer that needs no remembering */
    zmq_msg_t *parts;      /* that follow the message on the serve endpoint */
    size_t part_count;
    bool may_change;         /* it came through the local socket, or with an admin key */
    bool has_other_producer; /* another client has said hello for the same stream */
};

/* Whether the request is to have a client. */
bool request_needs_client(const struct request *request);

/* Does what it asks, and answers. The caller sends the error. */
bool request_answer(struct net_context *net, const struct request *request, struct error *error);
