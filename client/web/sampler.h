/* Takes snapshots of what pages are showing. Each selection has a sampler: a thread that
 * subscribes, takes a snapshot whenever a request waits for one, and exits when the requests stop.
 * Any thread may call. */
#pragma once

#include "client/web/snapshot.h"

struct sampler_table;

/* Keeps the pointer. */
struct sampler_table *sampler_table_create(const char *at);

/* No other call may be in progress. Accepts NULL. */
void sampler_table_destroy(struct sampler_table *samplers);

/* Gives the caller a reference to the selection's newest snapshot. If there is none, or it has the
 * number `seen`, waits up to a second for a new one and otherwise gives NULL. */
bool sampler_table_wait(struct sampler_table *samplers, const struct selection *selection,
                        uint64_t seen, struct snapshot **snapshot, struct error *error);

/* Keeps a snapshot for a page that has paused. It replaces the oldest one that is kept. */
void sampler_table_keep(struct sampler_table *samplers, struct snapshot *snapshot);

/* Returns a reference to the snapshot with this number, if it is kept or is the newest of its
 * selection. Otherwise returns NULL. */
struct snapshot *sampler_table_find(struct sampler_table *samplers, uint64_t number);
