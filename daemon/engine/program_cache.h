/* The programs of a running daemon, one for each chain and encoding, built off the loop when first
 * asked for. Only the loop's thread may call. */
#pragma once

#include <uv.h>

#include "kernels/graph/chain.h"
#include "kernels/runtime/program.h"

struct program_cache;

/* `on_built` follows each build, with a line for the log, or NULL if it failed. */
struct program_cache *program_cache_create(uv_loop_t *loop, const struct device *device,
                                           void (*on_built)(void *context, const char *notice),
                                           void *context);

/* No callback follows. The memory goes when the builds under way have ended. */
void program_cache_destroy(struct program_cache *program_cache);

/* False while it is being built. Then `program` is the catalog's, or NULL with the error. */
bool program_cache_find(struct program_cache *program_cache, const struct chain *chain,
                        const struct encoding *encoding, struct program **program,
                        struct error *error);

bool program_cache_is_building(const struct program_cache *program_cache);

/* Frees the programs of a chain. None is in use or being built. */
void program_cache_forget(struct program_cache *program_cache, const struct chain *chain);
