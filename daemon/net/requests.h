/* Handles the requests that clients send through the serve endpoint or the local socket. */
#pragma once

#include <zmq.h>

#include "daemon/net/client.h"

struct request {
    struct peer peer;
    struct message message;
    struct client *client; /* NULL if the daemon keeps no state for this peer */
    zmq_msg_t *parts;      /* the parts that follow the message */
    size_t part_count;
    bool may_change;         /* it came through the local socket, or with an admin key */
    bool has_other_producer; /* another client has sent `hello` for the same stream */
};

/* Whether `client` must be set for this type of request. */
bool request_needs_client(const struct request *request);

/* Carries out the request, and answers it. On failure the caller sends the error to the peer. */
bool request_answer(struct net_context *net, const struct request *request, struct error *error);
