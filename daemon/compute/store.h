/* The engine's memory: a pool that follows the size of the frames, and copies of the results that
 * subscribers hold for long. Each has half of the budget. Only the loop's thread may call. */
#pragma once

#include <uv.h>

#include "daemon/compute/pool.h"

struct store;

enum supply { SUPPLY_READY, SUPPLY_LATER, SUPPLY_NEVER };

/* `jobs` may run at once. `on_pinned` follows each attempt at a new pool, with a line for the log,
 * or NULL if it failed. */
struct store *store_create(uv_loop_t *loop, const struct device *device, size_t memory, size_t jobs,
                           void (*on_pinned)(void *context, const char *notice), void *context);

/* Call with every slot released. No callback follows, and the memory goes when the loop runs. */
void store_destroy(struct store *store);

/* Whether `count` slots of `size` bytes can be taken now. The error goes with SUPPLY_NEVER. */
enum supply store_prepare(struct store *store, size_t size, size_t count, struct error *error);
struct slot *store_take(struct store *store);

/* As engine_keep. */
struct slot *store_keep(struct store *store, struct slot *slot, size_t size, bool needed);

struct ledger store_ledger(const struct store *store);
