/* The planner, which groups the steps of a graph into passes. Any thread may call. */
#pragma once

#include "kernels/graph/pass.h"

/* The graph outlives the plan. */
struct plan {
    struct pass *passes;
    size_t count;
};

/* The schedules that suit a device, the preferred first, then NULL. The last is the direct one. */
const struct schedule *const *target_schedules(const struct target *target);

/* Fills in all that `schedules` propose for the pass, in their order, and returns how many. */
size_t pass_tunings(const struct pass *pass, const struct target *target,
                    const struct schedule *const *schedules, struct tuning tunings[TUNINGS_MAX]);

/* Adds passes for the steps that the plan lacks: each fuses as many as is likely to be fastest, and
 * has its default tuning. */
void plan_complete(struct plan *plan, const struct graph *graph, const struct target *target,
                   const struct schedule *const *schedules);

/* These two return a new plan, which the caller clears. The default plan is the one that
 * plan_complete makes from the target's own schedules. */
struct plan plan_default(const struct graph *graph, const struct target *target);
struct plan plan_copy(const struct plan *plan);

void plan_append(struct plan *plan, const struct pass *pass);
size_t plan_steps(const struct plan *plan);
void plan_clear(struct plan *plan);
