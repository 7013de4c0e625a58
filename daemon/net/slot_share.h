/* Decides how many slots a local producer gets from the memory that all of them share. A flexible
 * producer starts small and grows. Any other keeps what it gets first. Any thread may call. */
#pragma once

#include "proto/wire/region.h"

struct slot_budget {
    size_t total, leased; /* bytes */
};

/* For a producer's first pool: at least two slots if they fit, and 0 if not even one does. */
size_t slot_share_first(struct slot_budget budget, struct slot_shape shape, bool is_flexible);

/* For a flexible producer that has `count` slots and had to wait: how many more would help it. */
size_t slot_share_wanted(struct slot_budget budget, struct slot_shape shape, size_t count);

/* How many slots may be added now. Growth leaves half of the memory for producers to come. */
size_t slot_share_spare(struct slot_budget budget, struct slot_shape shape);
