/* Owns the live streams. Only the loop's thread may call. */
#pragma once

#include "daemon/streams/stream.h"

/* Start with only the first field set. */
struct stream_table {
    size_t queue_bytes;
    struct stream *streams[STREAMS_MAX];
    size_t count;
};

/* NULL if there is none of this name. */
struct stream *stream_table_find(const struct stream_table *table, const struct name *name);

/* Adds a stream. At the limit it replaces the one that has been idle longest, and returns NULL if
 * none is idle. */
struct stream *stream_table_add(struct stream_table *table, const struct name *name,
                                struct stream_rule rule, uint64_t now_ns);

/* The device memory that all streams use to remember earlier frames. */
size_t stream_table_state_bytes(const struct stream_table *table);

/* Once every frame has ended. */
void stream_table_clear(struct stream_table *table);
