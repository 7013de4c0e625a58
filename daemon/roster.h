/* The live streams. It owns them. */
#pragma once

#include "daemon/stream.h"

enum { STREAMS_MAX = 64, STREAM_IDLE_S = 10 };

/* Start with only the first two fields set. */
struct roster {
    enum overflow overflow;
    size_t queue_bytes;
    struct stream *streams[STREAMS_MAX];
    size_t count;
};

/* NULL if there is none of this name. */
struct stream *roster_find(const struct roster *roster, const struct name *name);

/* The stream of this name, made if it is new. At the limit it takes the place of the one that has
 * been idle longest; NULL if none has been for STREAM_IDLE_S. */
struct stream *roster_enter(struct roster *roster, const struct name *name, uint64_t now_ns);

void roster_clear(struct roster *roster);
