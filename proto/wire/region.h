/* Shared memory, as the room that makes it and the room that passes it on both know it. */
#pragma once

#include "proto/base/base.h"

/* A pool. The descriptor is its owner's. */
struct region {
    uint64_t id;
    int descriptor;
    size_t size;
};

/* A pool for one producer alone. Whoever asks sets the first three fields. */
struct lease {
    void (*on_granted)(void *context, const struct error *refusal);
    void *context;
    size_t slot_size;

    size_t pitch, count;
    const struct region *region;
    void *pool;
};
