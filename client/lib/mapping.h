/* One of the daemon's pools, mapped for as long as anything uses it. Only one thread at a time may
 * use a mapping. */
#pragma once

#include "proto/base/base.h"

struct mapping {
    uint64_t id;
    char *base;
    size_t size, users;
    struct mapping *next; /* in the connection's list */
};

/* The caller is the first user. mapping_share adds a user. */
struct mapping *mapping_create(uint64_t id, int descriptor, size_t size, bool writable,
                               struct error *error);

struct mapping *mapping_share(struct mapping *mapping);

/* Removes a user, and unmaps the pool after the last one. Accepts NULL. */
void mapping_release(struct mapping *mapping);
