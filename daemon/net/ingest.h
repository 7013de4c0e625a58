/* An endpoint that receives frames from plain ZeroMQ sockets. While one of its frames waits for
 * space in a queue, it stops reading. This back pressure affects all of its producers at once. */
#pragma once

#include "daemon/net/context.h"

struct ingest;

/* `endpoint` must outlive the ingest; see socket_create. */
struct ingest *ingest_create(struct net_context *net, struct endpoint *endpoint,
                             struct error *error);

/* Call it after all of its frames have ended. Accepts NULL. */
void ingest_destroy(struct ingest *ingest);

bool ingest_is_pushing_back(const struct ingest *ingest);

/* Reads the frames that libzmq has already received, even if the queues are full. It accepts no
 * more, so that producers keep their later frames for the next daemon. */
void ingest_close(struct ingest *ingest);
