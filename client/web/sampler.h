/* The topics that someone is watching. Each has a thread, which subscribes, takes a shot whenever
 * one is awaited, and ends once nobody asks. Any thread may call. */
#pragma once

#include "client/web/snapshot.h"

struct sampler_table;

/* Keeps the pointer. */
struct sampler_table *sampler_table_create(const char *at);

/* Once no call is under way. Takes NULL. */
void sampler_table_destroy(struct sampler_table *samplers);

/* The topic's newest shot, which the caller leaves. While that is none or the one numbered `seen`,
 * it waits for a second, and then gives NULL. */
bool sampler_table_wait(struct sampler_table *samplers, const struct topic *topic, uint64_t seen,
                        struct snapshot **snapshot, struct error *error);

/* Keeps a shot for a page that has paused, in place of the oldest that is kept. */
void sampler_table_keep(struct sampler_table *samplers, struct snapshot *snapshot);

/* A shot that is kept or is the newest of its topic, which the caller leaves, or NULL. */
struct snapshot *sampler_table_find(struct sampler_table *samplers, uint64_t number);
