/* Tells libzmq whether to admit a peer, by the ZeroMQ Authentication Protocol (ZAP). Without an
 * authenticator libzmq would admit every peer, so create it before the endpoints and destroy it
 * after them. It also owns the limit that connection_limit.h describes. */
#pragma once

#include "daemon/net/socket.h"

struct authenticator;

struct authenticator *authenticator_create(struct net_context *net, struct error *error);

/* Accepts NULL. */
void authenticator_destroy(struct authenticator *authenticator);

/* Makes libzmq ask about each peer, if the settings require that. Call it before binding `zmq`. */
bool authenticator_protect(const struct net_context *net, const struct endpoint *endpoint,
                           void *zmq, struct error *error);

/* Whether this part of a message came from a listed admin key. */
bool authenticator_is_admin(const struct net_context *net, const struct endpoint *endpoint,
                            const zmq_msg_t *part);
