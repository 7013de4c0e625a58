/* One of the daemon's pools, mapped for as long as anything uses it. One thread at a time. */
#pragma once

#include "proto/base/base.h"

struct mapping {
    uint64_t id;
    char *base;
    size_t size, users;
    struct mapping *next; /* among those of its connection */
};

/* With one user. */
struct mapping *mapping_create(uint64_t id, int descriptor, size_t size, bool writable,
                               struct error *error);

struct mapping *mapping_share(struct mapping *mapping);

/* Takes NULL. */
void mapping_release(struct mapping *mapping);
