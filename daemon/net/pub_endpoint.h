/* The connections of one PUB endpoint. It adds a plain subscriber to the network's fan-out for each
 * connection, and removes it when the connection has ended. An endpoint that connects has one
 * subscriber, which it connects again after the fan-out has disconnected it. */
#pragma once

#include "daemon/net/context.h"

struct pub_endpoint;

/* `endpoint` must outlive it; see socket_create. */
struct pub_endpoint *pub_endpoint_create(struct net_context *net, struct endpoint *endpoint,
                                         struct error *error);

/* Accepts NULL. */
void pub_endpoint_destroy(struct pub_endpoint *pub);
