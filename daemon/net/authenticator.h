/* Answers libzmq's question (ZAP) whether to admit a peer. Without it libzmq would admit all, so it
 * is made before the endpoints, and goes after them. It also owns the limit on connections that
 * connection_limit.h describes. */
#pragma once

#include "daemon/net/socket.h"

struct authenticator;

struct authenticator *authenticator_create(struct net_context *net, struct error *error);

/* Takes NULL. */
void authenticator_destroy(struct authenticator *authenticator);

/* Before `zmq` is bound: has libzmq ask for each peer, as far as the settings say. */
bool authenticator_protect(const struct net_context *net, const struct endpoint *endpoint,
                           void *zmq, struct error *error);

/* Whether this part of a message came from a listed admin key. */
bool authenticator_is_admin(const struct net_context *net, const struct endpoint *endpoint,
                            const zmq_msg_t *part);
