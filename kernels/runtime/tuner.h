/* Measures how best to split a chain into passes, and how to run each pass. Any thread may call. */
#pragma once

#include "kernels/runtime/kernel_bench.h"

/* Loads the cached plan for these steps on this device. If there is none, returns false and gives
 * the default plan. It measures nothing. Clear the plan afterwards. */
bool tuner_recall(const struct device *device, const struct graph *graph, struct plan *plan);

/* Searches using the bench's frame, which takes seconds or minutes, and calls `on_trial` for each
 * plan that it has timed. Clear the plan afterwards, whatever this returns. */
bool tuner_search(struct kernel_bench *bench, const struct graph *graph, struct plan *plan,
                  void (*on_trial)(const struct plan *plan, double time_ns), struct error *error);

/* A key for the cache: the source of the default plan, which changes with everything that a tuning
 * depends on. The caller frees it. */
char *tuner_key(const struct device *device, const struct graph *graph);

/* Puts the plan into the cache, for tuner_recall. */
bool tuner_remember(const struct device *device, const struct plan *plan, struct error *error);
