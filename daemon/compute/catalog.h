/* The programs of a running daemon, one for each chain and encoding, built off the loop when first
 * asked for. Only the loop's thread may call. */
#pragma once

#include <uv.h>

#include "daemon/compute/program.h"
#include "kernels/chain.h"

struct catalog;

/* `on_built` follows each build, with a line for the log, or NULL if it failed. */
struct catalog *catalog_create(uv_loop_t *loop, const struct device *device,
                               void (*on_built)(void *context, const char *notice), void *context);

/* No callback follows. The memory goes when the builds under way have ended. */
void catalog_destroy(struct catalog *catalog);

/* False while it is being built. Then `program` is the catalog's, or NULL with the error. */
bool catalog_find(struct catalog *catalog, const struct chain *chain,
                  const struct encoding *encoding, struct program **program, struct error *error);

bool catalog_is_building(const struct catalog *catalog);

/* Frees the programs of a chain. None is in use or being built. */
void catalog_forget(struct catalog *catalog, const struct chain *chain);
