/* Measures the memory that a set of results keeps in use. A result that is added several times
 * counts once. So does a slot that the results of a batch share, and it counts in full until the
 * last of them is removed. Start with all zeros. */
#pragma once

#include "daemon/net/result.h"

struct held_memory {
    size_t bytes;
    void *blocks; /* a tree for tsearch */
};

/* The result must last until it has been removed as often as it was added. */
void held_memory_add(struct held_memory *held, const struct result *result);
void held_memory_remove(struct held_memory *held, const struct result *result);

/* Returns what the result would count for if it were the only one. */
size_t held_memory_alone(const struct result *result);
