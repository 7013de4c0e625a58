/* Manages the clients of the serve endpoint and of the local socket (docs/protocol.md). The server
 * never stops reading. It slows a producer down by withholding credit, or by not freeing its
 * slots. */
#pragma once

#include "daemon/net/context.h"
#include "daemon/net/result.h"

enum { CLIENTS_MAX = 256 };

struct server;

struct server *server_create(struct net_context *net, struct error *error);

/* Call it after all of its frames have ended. It sends `bye` to the clients. Accepts NULL. */
void server_destroy(struct server *server);

/* Returns NULL if the client has disconnected. The server owns the client. */
struct client *server_find(const struct server *server, uint64_t number);

void server_review_topics(struct server *server);
void server_report_failure(struct server *server, const struct topic *topic,
                           const struct error *reason);

enum demand server_demand(const struct server *server, const struct topic *topic, bool sampled);

void server_count_omitted(struct server *server, const struct topic *topic, size_t frames);
void server_announce(struct server *server, const struct topic *topic);

/* The caller keeps its reference to the result. */
void server_deliver(struct server *server, struct result *result);

/* Sends each client the results that it can take now. */
void server_flush(struct server *server);

/* Whether `stream` must wait for one of its subscribers. */
bool server_is_full(const struct server *server, const struct name *stream);

/* Whether every result that a subscriber must not miss has been sent, and no pool is being
 * allocated. */
bool server_is_finished(const struct server *server);

void server_add_usage(const struct server *server, struct net_usage *usage);
