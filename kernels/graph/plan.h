/* The planner: pure functions from steps to passes, and from a frame's size to launches. Any thread
 * may call. */
#pragma once

#include "kernels/graph/pass.h"

/* The lowering outlives the plan. */
struct plan {
    struct pass *passes;
    size_t count;
};

/* The schedules that suit a device, the preferred first, then NULL. The last is the direct one. */
const struct schedule *const *target_schedules(const struct target *target);

/* Fills in all that `schedules` propose for the pass, in their order, and returns how many. */
size_t pass_tunings(const struct pass *pass, const struct target *target,
                    const struct schedule *const *schedules, struct tuning tunings[TUNINGS_MAX]);

/* Adds passes for the steps that the plan lacks: each of as many as are likely to pay, with
 * its default tuning. */
void plan_complete(struct plan *plan, const struct graph *graph, const struct target *target,
                   const struct schedule *const *schedules);
void plan_append(struct plan *plan, const struct pass *pass);
size_t plan_steps(const struct plan *plan);
void plan_clear(struct plan *plan);

/* A frame between two passes. */
struct position {
    struct extent extent;
    size_t row_bits;
};

/* All that is needed to run one pass on one frame. */
struct dispatch {
    struct launch launch;
    size_t global[3], local[3];
    bool aligned, keeps_frame;
    size_t output_bytes, scratch_bytes;
};

struct position position_of(const struct geometry *geometry);

/* Moves `position` past the pass. Fails if a step cannot take a frame of that size. */
bool pass_dispatch(const struct pass *pass, const struct target *target, struct position *position,
                   struct dispatch *dispatch, struct error *error);
