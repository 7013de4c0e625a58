/* A PUSH or REQ endpoint. Its results wait in a backlog until a peer takes them. When the daemon is
 * stopping, they wait for as long as the peers keep reading. */
#pragma once

#include "daemon/net/context.h"
#include "daemon/net/result.h"

struct push_endpoint;

/* `endpoint` must outlive it; see socket_create. */
struct push_endpoint *push_endpoint_create(struct net_context *net, struct endpoint *endpoint,
                                           struct error *error);

/* Accepts NULL. */
void push_endpoint_destroy(struct push_endpoint *push);

/* The caller keeps its reference. */
void push_endpoint_deliver(struct push_endpoint *push, struct result *result);

/* Whether its streams must start no more frames for now. */
bool push_endpoint_is_full(const struct push_endpoint *push);

bool push_endpoint_is_empty(const struct push_endpoint *push);

void push_endpoint_add_usage(const struct push_endpoint *push, struct net_usage *usage);
