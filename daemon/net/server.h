/* The clients of the serve endpoint and of the local socket (docs/protocol.md). It never stops
 * reading: it pushes back with credit, or by keeping slots. */
#pragma once

#include "daemon/net/context.h"
#include "daemon/net/result.h"

enum { CLIENTS_MAX = 256 };

struct server;

struct server *server_create(struct net_context *net, struct error *error);

/* Once its frames have ended. Says bye to the clients. Takes NULL. */
void server_destroy(struct server *server);

/* NULL if it has gone. */
struct client *server_find(const struct server *server, uint64_t number);

void server_review_topics(struct server *server);
void server_report_failure(struct server *server, const struct topic *topic,
                           const struct error *reason);

bool server_wants(const struct server *server, const struct topic *topic, bool sampled);

/* The caller keeps its use of the result. */
void server_deliver(struct server *server, struct result *result);

/* Sends each client the results that it can take now. */
void server_flush(struct server *server);

/* Whether `stream` must wait for one of its subscribers. */
bool server_is_full(const struct server *server, const struct name *stream);

/* Whether every result that a subscriber must not miss has been sent, and no pool is being made. */
bool server_is_finished(const struct server *server);

void server_add_usage(const struct server *server, struct net_usage *usage);
