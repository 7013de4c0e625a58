/* A plain endpoint that sends results. Of a PUB socket's subscribers, one that keeps up gets them
 * all, bursts included; one that does not costs bounded memory and a brief wait. PUSH and REQ
 * wait for their peers until the daemon stops. */
#pragma once

#include "daemon/net/result.h"

struct publisher;

/* `endpoint` outlives it; see socket_create. */
struct publisher *publisher_create(struct net_context *net, struct endpoint *endpoint,
                                   struct error *error);

/* Takes NULL. */
void publisher_destroy(struct publisher *publisher);

bool publisher_wants(const struct publisher *publisher, const struct topic *topic);

/* The caller keeps its use of the result. */
void publisher_deliver(struct publisher *publisher, struct result *result);

/* Whether its backlog is full, and `stream` adds to it. */
bool publisher_is_full(const struct publisher *publisher, const struct name *stream);

bool publisher_is_empty(const struct publisher *publisher);

void publisher_add_usage(const struct publisher *publisher, struct net_usage *usage);
