/* The live streams. It owns them. */
#pragma once

#include "daemon/stream.h"

/* Start with only the first field set. */
struct roster {
    size_t queue_bytes;
    struct stream *streams[STREAMS_MAX];
    size_t count;
};

/* NULL if there is none of this name. */
struct stream *roster_find(const struct roster *roster, const struct name *name);

/* Adds a stream. At the limit it takes the place of the one that has
 * been idle longest; NULL if none has been for STREAM_IDLE_S. */
struct stream *roster_add(struct roster *roster, const struct name *name, struct stream_rule rule,
                          uint64_t now_ns);

void roster_clear(struct roster *roster);
