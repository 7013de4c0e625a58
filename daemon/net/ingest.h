/* A plain endpoint that takes frames. It can push back only on all of its producers at once, and
 * does so by not reading while one of its frames waits for room. */
#pragma once

#include "daemon/net/context.h"

struct ingest;

/* `endpoint` outlives it; see socket_create. */
struct ingest *ingest_create(struct net_context *net, struct endpoint *endpoint,
                             struct error *error);

/* Once its frames have ended. Takes NULL. */
void ingest_destroy(struct ingest *ingest);

bool ingest_is_pushing_back(const struct ingest *ingest);

/* Takes what libzmq has received already, room or not, and no more, so that producers keep their
 * later frames for the next daemon. */
void ingest_close(struct ingest *ingest);
