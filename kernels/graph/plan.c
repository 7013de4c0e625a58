#include "kernels/graph/plan.h"

#include <stdlib.h>

const struct schedule *const *target_schedules(const struct target *target) {
    static const struct schedule *const cpu[] = {&schedule_bands, &schedule_direct, NULL};
    static const struct schedule *const gpu[] = {&schedule_tiled, &schedule_local, &schedule_direct,
                                                 NULL};
    static const struct schedule *const other_cpu[] = {&schedule_direct, NULL};
    return target->cpu ? cpu : target->other_cpu ? other_cpu : gpu;
}

size_t pass_tunings(const struct pass *pass, const struct target *target,
                    const struct schedule *const *schedules, struct tuning tunings[TUNINGS_MAX]) {
    if (!pass_is_possible(pass))
        return 0;
    /* Where only the direct schedule is wanted, nothing is fused. */
    if (pass_global_step(pass) && !pass_fuses_tile_step(pass))
        return pass->count == 1 || *schedules != &schedule_direct
                   ? schedule_whole.propose(pass, target, tunings)
                   : 0;
    size_t count = 0;
    for (; *schedules; schedules++)
        if (!pass_fuses_tile_step(pass) || *schedules == &schedule_local)
            count += (*schedules)->propose(pass, target, tunings + count);
    return count;
}

/* Whether the next pass would begin with the second half of a stage, whose input is wide. */
static bool splits_stage(const struct pass *pass, size_t left) {
    return pass->count < left && pass->steps[pass->count].kind == STEP_STENCIL &&
           !pass->steps[pass->count].stencil.may_begin_pass &&
           pass->steps[pass->count].values == pass->steps[pass->count - 1].values;
}

/* The longest pass that a schedule offers to run. */
static struct pass next_pass(const struct graph *graph, size_t done, const struct target *target,
                             const struct schedule *const *schedules) {
    size_t left = graph->count - done;
    struct pass pass = pass_of(graph, done, left < PASS_STEPS_MAX ? left : PASS_STEPS_MAX);
    for (;; pass.count--) {
        struct tuning tunings[TUNINGS_MAX];
        if (!pass_tunings(&pass, target, schedules, tunings))
            continue;
        pass.tuning = tunings[0];
        if (pass.count <= 1 || !splits_stage(&pass, left))
            return pass;
    }
}

void plan_complete(struct plan *plan, const struct graph *graph, const struct target *target,
                   const struct schedule *const *schedules) {
    for (size_t done = plan_steps(plan); done < graph->count || !plan->count;) {
        struct pass pass = next_pass(graph, done, target, schedules);
        plan_append(plan, &pass);
        done += pass.count;
    }
}

struct plan plan_default(const struct graph *graph, const struct target *target) {
    struct plan plan = {0};
    plan_complete(&plan, graph, target, target_schedules(target));
    return plan;
}

struct plan plan_copy(const struct plan *plan) {
    struct plan copy = {0};
    for (size_t i = 0; i < plan->count; i++)
        plan_append(&copy, &plan->passes[i]);
    return copy;
}

size_t plan_steps(const struct plan *plan) {
    size_t steps = 0;
    for (size_t i = 0; i < plan->count; i++)
        steps += plan->passes[i].count;
    return steps;
}

void plan_append(struct plan *plan, const struct pass *pass) {
    plan->passes = must(reallocarray(plan->passes, plan->count + 1, sizeof *plan->passes));
    plan->passes[plan->count++] = *pass;
}

void plan_clear(struct plan *plan) {
    free(plan->passes);
    *plan = (struct plan){0};
}
