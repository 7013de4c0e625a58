/* Measures how full a queue of frames or results is. A queue that is not full accepts one more item
 * of any size. */
#pragma once

#include <sys/param.h>

#include "proto/base/base.h"

enum {
    /* Each item also costs the daemon's own records, and the buffer that libzmq keeps for a small
     * part. */
    QUOTA_OVERHEAD = 16 * 1024,
    QUOTA_ITEMS_MAX = 4096,
};

struct quota {
    size_t used, bound;
};

static inline size_t quota_cost(const struct quota *quota, size_t bytes) {
    return MAX(bytes + QUOTA_OVERHEAD, divide_up(quota->bound, QUOTA_ITEMS_MAX));
}

static inline void quota_add(struct quota *quota, size_t bytes) {
    quota->used += quota_cost(quota, bytes);
}

static inline void quota_remove(struct quota *quota, size_t bytes) {
    quota->used -= quota_cost(quota, bytes);
}

static inline bool quota_is_full(const struct quota *quota) {
    return quota->used >= quota->bound;
}
