/* An endpoint that sends results to plain ZeroMQ sockets. On a PUB socket, a subscriber that keeps
 * up gets every result, even in bursts. A slower subscriber costs a limited amount of memory and a
 * short wait. PUSH and REQ sockets wait for their peers. When the daemon is stopping, they wait for
 * as long as the peers keep reading. */
#pragma once

#include "daemon/net/context.h"
#include "daemon/net/result.h"

struct publisher;

/* `endpoint` must outlive the publisher; see socket_create. */
struct publisher *publisher_create(struct net_context *net, struct endpoint *endpoint,
                                   struct error *error);

/* Accepts NULL. */
void publisher_destroy(struct publisher *publisher);

/* Sends the result if any peer wants it. The caller keeps its reference. With `over_budget` a PUB
 * socket sends nothing, and the call returns false if a subscriber wanted the result. */
bool publisher_deliver(struct publisher *publisher, struct result *result, bool over_budget);

/* Whether `stream` must wait for this endpoint. A stream that `drops` never waits for PUB. */
bool publisher_blocks_stream(const struct publisher *publisher, const struct name *stream,
                             bool drops);

bool publisher_is_empty(const struct publisher *publisher);

void publisher_add_usage(const struct publisher *publisher, struct net_usage *usage);
