/* All pinned memory, within one budget. Jobs take their slots from small pools, which are added
 * when they are needed and freed when they are not, so a slot that a subscriber holds is simply
 * replaced. A local producer leases a pool for itself. Only the loop's thread may call. */
#pragma once

#include <uv.h>

#include "daemon/engine/slot.h"
#include "kernels/runtime/device.h"

struct pinned_memory;

struct pinned_memory_usage {
    size_t pool_bytes;   /* in total */
    size_t leased_bytes; /* the part that producers have leased */
    size_t held_bytes;   /* the part in results that subscribers hold */
};

/* `on_pinned` is called after each attempt to add a pool, with a line for the log or NULL.
 * `other_bytes` says how much of the budget is used for other things. */
struct pinned_memory *pinned_memory_create(uv_loop_t *loop, const struct device *device,
                                           size_t memory,
                                           void (*on_pinned)(void *context, const char *notice),
                                           size_t (*other_bytes)(void *context), void *context);

/* Release every slot and end every lease first. No callback is made afterwards. The memory is freed
 * when the loop next runs. */
void pinned_memory_destroy(struct pinned_memory *pinned);

/* Fails if a frame whose slots need `bytes` in total can never fit the budget. */
bool pinned_memory_check_fit(const struct pinned_memory *pinned, size_t bytes, struct error *error);

enum supply { SUPPLY_READY, SUPPLY_LATER, SUPPLY_NEVER };

/* Takes a slot, or starts to add a pool. If the budget is used up, it adds a pool only if `urgent`,
 * for example when no running job of the stream will free a slot. The error is set for
 * SUPPLY_NEVER. */
enum supply pinned_memory_take(struct pinned_memory *pinned, size_t size, const void *stream,
                               bool urgent, struct slot **slot, struct error *error);

bool pinned_memory_has_slot(const struct pinned_memory *pinned, size_t size);

/* Call it for each job. From time to time it frees unused pools, and then returns true. */
bool pinned_memory_sweep(struct pinned_memory *pinned);

/* Counts a result as held by subscribers until it is released. */
void pinned_memory_hold(struct pinned_memory *pinned, struct slot *slot);

/* Of the slots for frames of this size. */
struct slot_shape pinned_memory_slot_shape(const struct pinned_memory *pinned, size_t frame_bytes);

/* Makes a pool that others may write to. Then it fills in the lease, or the error, and calls the
 * lease's `on_granted`; never from inside this call. The caller checks the budget. */
void pinned_memory_lease(struct pinned_memory *pinned, struct lease *lease);

/* The lease must have been granted. Do not release the slot. */
const struct slot *pinned_memory_leased_slot(const struct lease *lease, size_t index);
void pinned_memory_end_lease(struct lease *lease);

bool pinned_memory_has_pool(const struct pinned_memory *pinned, uint64_t id);
struct pinned_memory_usage pinned_memory_usage(const struct pinned_memory *pinned);
