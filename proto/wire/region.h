/* Shared memory, which the daemon's engine creates and its local socket passes to clients. */
#pragma once

#include "proto/base/base.h"

/* The memory of one pool. The pool owns the descriptor. */
struct region {
    uint64_t id;
    int descriptor;
    size_t size;
};

/* A pool that is reserved for one producer. The requester sets the first three fields. */
struct lease {
    void (*on_granted)(void *context, const struct error *refusal);
    void *context;
    size_t slot_size;

    size_t pitch, count;
    const struct region *region;
    void *pool;
};
