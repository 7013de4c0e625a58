/* A pool: one memfd, cut into equal slots that are pinned for the device. Creating one is slow, and
 * any thread may do it; after that only one thread may call. */
#pragma once

#include "daemon/compute/opencl.h"
#include "daemon/compute/slot.h"

/* Bytes in use, shared by an engine's pools and copies. */
struct ledger {
    size_t pool_bytes;
    size_t copy_bytes; /* slots that outlive their pool count here too */
};

struct slot {
    void *data;
    size_t size;
    struct ledger *ledger;
    cl_mem buffer;     /* wraps the data; NULL in a copy */
    struct pool *pool; /* NULL in a copy */
    struct slot *next; /* among the free ones */
    bool kept;         /* by a subscriber, for however long */
};

struct pool *pool_create(const struct device *device, size_t slot_size, size_t count,
                         struct error *error);

/* Enters the pool in a ledger that outlives its slots. Call it before anything below. */
void pool_open(struct pool *pool, struct ledger *ledger);

/* Frees the free slots now, the others as they are released, and then the pool. */
void pool_retire(struct pool *pool);

struct pool_usage {
    size_t slot_size, count, free, kept;
};

struct pool_usage pool_usage(const struct pool *pool);

/* There must be a free one. It is the most recently used, which may still be in the cache. */
struct slot *pool_take(struct pool *pool);

void slot_keep(struct slot *slot);

/* A slot of plain memory, or NULL if there is none. */
struct slot *slot_copy(const struct slot *slot, size_t size);

/* `size` rounded up to one of four steps an octave, so that a growing frame seldom outgrows it. */
size_t size_class(size_t size);
