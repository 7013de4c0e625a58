/* The live streams. It owns them. */
#pragma once

#include "daemon/streams/stream.h"

/* Start with only the first field set. */
struct stream_table {
    size_t queue_bytes;
    struct stream *streams[STREAMS_MAX];
    size_t count;
};

/* NULL if there is none of this name. */
struct stream *stream_table_find(const struct stream_table *stream_table, const struct name *name);

/* Adds a stream. At the limit it takes the place of the one that has
 * been idle longest; NULL if none has been for STREAM_IDLE_S. */
struct stream *stream_table_add(struct stream_table *stream_table, const struct name *name,
                                struct stream_rule rule, uint64_t now_ns);

void stream_table_clear(struct stream_table *stream_table);
