/* A pool: one sealed memfd, cut into equal slots that are pinned for the device. Creating one is
 * slow, and any thread may do it; after that only one thread may call. */
#pragma once

#include "daemon/engine/slot.h"
#include "kernels/runtime/host_buffer.h"

struct slot {
    struct host_buffer host;
    struct pool *pool;
    struct slot *next; /* among the free ones */
    size_t users;
    size_t *account; /* optional: its bytes are taken off it when the slot is released */
};

/* Others may read these fields. */
struct pool {
    struct region region;
    size_t slot_size, pitch, count, free_count;
    bool retired; /* no slot of it is to be taken again */

    struct host_buffer whole;
    struct slot *free;
    struct slot slots[];
};

/* The bytes from one slot to the next. */
size_t pool_pitch(const struct device *device, size_t slot_size);

/* Others can map it for writing only if it is `writable`. */
struct pool *pool_create(const struct device *device, size_t slot_size, size_t count, bool writable,
                         struct error *error);

/* Once no slot is in use. This is slow too, and any thread may do it. */
void pool_destroy(struct pool *pool);

/* There must be a free one. It is the most recently used, which may still be in the cache. */
struct slot *pool_take(struct pool *pool);
