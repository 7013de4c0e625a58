/* The programs of a running daemon, one for each chain and encoding, built off the loop when first
 * asked for. Only the loop's thread may call. */
#pragma once

#include <uv.h>

#include "kernels/runtime/program.h"

struct program_cache;

/* `on_built` follows each build, with a line for the log, or NULL if it failed. */
struct program_cache *program_cache_create(uv_loop_t *loop, const struct device *device,
                                           void (*on_built)(void *context, const char *notice),
                                           void *context);

/* No callback follows. The memory goes when the builds under way have ended. */
void program_cache_destroy(struct program_cache *cache);

/* False while it is being built. After that, `program` is the cache's, or NULL with the error.
 * `previous` is for program_build, and may be NULL. */
bool program_cache_find(struct program_cache *cache, struct chain *chain,
                        const struct encoding *encoding, struct program *previous,
                        struct program **program, struct error *error);

/* Releases the programs of a chain, or with NULL those of all chains, and cancels their builds. */
void program_cache_forget(struct program_cache *cache, const struct chain *chain);
