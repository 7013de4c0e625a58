/* The serve endpoint (docs/protocol.md). It never stops reading: it pushes back with credit. */
#pragma once

#include "daemon/net/result.h"

enum { CLIENTS_MAX = 256 };

struct server;

/* `endpoint` outlives it; see socket_create. */
struct server *server_create(struct net_context *net, struct endpoint *endpoint,
                             struct error *error);

/* Once its frames have ended. Says bye to the clients. Takes NULL. */
void server_destroy(struct server *server);

bool server_wants(const struct server *server, const struct topic *topic);

/* `result` stays the caller's. */
void server_deliver(struct server *server, struct result *result);

/* Whether `stream` must wait for one of its subscribers. */
bool server_is_full(const struct server *server, const struct name *stream);

/* Whether every result that a subscriber must not miss has been sent. */
bool server_is_empty(const struct server *server);

/* From now on frames are neither taken nor acknowledged, so that their producers keep them for the
 * next daemon, and subscribers have only a few more seconds to read. */
void server_close(struct server *server);

void server_add_usage(const struct server *server, struct net_usage *usage);
