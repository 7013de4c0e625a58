/* Shared memory, which the daemon's engine creates and its local socket passes to clients. */
#pragma once

#include "proto/base/base.h"

/* The memory of one pool. The pool owns the descriptor. */
struct region {
    uint64_t id;
    int descriptor;
    size_t size;
};

struct slot_shape {
    size_t size;  /* of the largest frame that fits */
    size_t pitch; /* bytes from one slot to the next */
};

/* A pool that is reserved for one producer. The requester sets the first four fields. */
struct lease {
    void (*on_granted)(void *context, const struct error *refusal);
    void *context;
    struct slot_shape shape;
    size_t count;

    const struct region *region; /* NULL until it has been granted */
    void *pool;
};
