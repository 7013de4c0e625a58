/* Makes sure that a connecting socket never stops trying. libzmq reconnects after a broken
 * connection, but after a protocol error, such as a peer of the wrong socket type, it stops without
 * telling its owner. A reconnector notices that, logs the cause and connects the socket again. */
#pragma once

#include "daemon/net/context.h"

struct reconnector;

/* Call this before `zmq` connects. `endpoint` and `zmq` outlive the reconnector. */
struct reconnector *reconnector_create(struct net_context *net, const struct endpoint *endpoint,
                                       void *zmq, struct error *error);

/* Accepts NULL. */
void reconnector_destroy(struct reconnector *reconnector);
