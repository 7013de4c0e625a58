/* An endpoint that sends results to plain ZeroMQ sockets. It chooses the results that the endpoint
 * carries, converts them for its dialect, and passes them to fan_out.h or push_endpoint.h. */
#pragma once

#include "daemon/net/context.h"
#include "daemon/net/result.h"

struct publisher;

/* `endpoint` must outlive the publisher; see socket_create. */
struct publisher *publisher_create(struct net_context *net, struct endpoint *endpoint,
                                   struct error *error);

/* Accepts NULL. */
void publisher_destroy(struct publisher *publisher);

/* Sends the result if any peer wants it. The caller keeps its reference. */
void publisher_deliver(struct publisher *publisher, struct result *result);

/* These three leave out the subscribers of a PUB endpoint, for which the fan-out answers. */
bool publisher_blocks_stream(const struct publisher *publisher, const struct name *stream);
bool publisher_is_empty(const struct publisher *publisher);
void publisher_add_usage(const struct publisher *publisher, struct net_usage *usage);
