/* Pinned memory that holds a frame or a result, or a batch of small ones. Any thread may read the
 * data; only the loop's thread may call. */
#pragma once

#include "proto/wire/region.h"

struct slot;

void *slot_data(const struct slot *slot);

/* The memory that it takes. */
size_t slot_bytes(const struct slot *slot);

/* Its pool, which lasts as long as the slot is held, and its place in that. */
const struct region *slot_region(const struct slot *slot);
size_t slot_offset(const struct slot *slot);

/* Stops all further use of its pool, because a disconnected client may still be reading it. */
void slot_retire(struct slot *slot);

/* Adds a user, and returns the slot. It is free once the last user has released it. */
struct slot *slot_share(struct slot *slot);
void slot_release(struct slot *slot); /* takes NULL */
