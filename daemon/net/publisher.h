/* A plain endpoint that sends results. Of a PUB socket's subscribers, one that keeps up gets them
 * all, bursts included; one that does not costs bounded memory and a brief wait. PUSH and REQ
 * wait for their peers, and at a stop for as long as those go on reading. */
#pragma once

#include "daemon/net/context.h"
#include "daemon/net/result.h"

struct publisher;

/* `endpoint` outlives it; see socket_create. */
struct publisher *publisher_create(struct net_context *net, struct endpoint *endpoint,
                                   struct error *error);

/* Takes NULL. */
void publisher_destroy(struct publisher *publisher);

/* Sends the result if anyone wants it; the caller keeps its use. False if a PUB socket wanted it,
 * but the memory for those is `over_budget`. */
bool publisher_deliver(struct publisher *publisher, struct result *result, bool over_budget);

/* Whether `stream` is to wait for it. One that `drops` does not wait for PUB. */
bool publisher_holds_back(const struct publisher *publisher, const struct name *stream, bool drops);

bool publisher_is_empty(const struct publisher *publisher);

void publisher_add_usage(const struct publisher *publisher, struct net_usage *usage);
