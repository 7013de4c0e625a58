/* Finds by measurement where to cut a chain into passes, and how to run each. Any thread may call.
 */
#pragma once

#include "kernels/runtime/kernel_bench.h"

/* The plan that was found for these steps on this device, or false and the default one. It measures
 * nothing. Clear the plan afterwards. */
bool tuner_recall(const struct device *device, const struct graph *graph, struct plan *plan);

/* Searches with the bench's frame, for seconds or minutes, and tells `on_trial` of each plan that
 * it timed. Clear the plan afterwards, whatever this returns. */
bool tuner_search(struct kernel_bench *bench, const struct graph *graph, struct plan *plan,
                  void (*on_trial)(const struct plan *plan, double time_ns), struct error *error);

/* A key for the cache: the source of the default plan, which changes with everything that a tuning
 * depends on. The caller frees it. */
char *tuner_key(const struct device *device, const struct graph *graph);

/* Puts the plan into the cache, for tuner_recall. */
bool tuner_remember(const struct device *device, const struct plan *plan, struct error *error);
