/* Pinned buffers for the frames or the results of one device. Pinning takes milliseconds, so
 * buffers are reused. A pool lasts until the process exits. Any thread may call. */
#pragma once

#include "kernels/runtime/host_buffer.h"

struct buffer_pool;

struct pooled_buffer {
    struct host_buffer host;

    struct buffer_pool *pool;
    struct pooled_buffer *next;
    unsigned fork_count; /* of the process when the buffer was pinned */
    bool is_lent;
};

struct buffer_pool *buffer_pool_create(const struct device *device);

/* A buffer of at least `size` bytes, which is the caller's until it is released. */
struct pooled_buffer *buffer_pool_take(struct buffer_pool *pool, size_t size, struct error *error);

/* Asks whether a result may stay in this buffer for as long as the library's user likes. It may not
 * if users hold too much pinned memory already. */
bool pooled_buffer_lend(struct pooled_buffer *buffer);

/* The device must have finished with it. Accepts NULL. */
void pooled_buffer_release(struct pooled_buffer *buffer);
