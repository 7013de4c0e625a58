#include "kernels/graph/plan.h"

#include <stdlib.h>
#include <string.h>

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
    if (pass->count && pass->steps->kind == STEP_GLOBAL)
        return schedule_whole.propose(pass, target, tunings);
    size_t count = 0;
    for (; *schedules; schedules++)
        count += (*schedules)->propose(pass, target, tunings + count);
    return count;
}

/* Whether the next pass would begin with the second half of a stage, whose input is wide. */
static bool splits_stage(const struct pass *pass, size_t left) {
    return pass->count < left && pass->steps[pass->count].kind == STEP_STENCIL &&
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

struct position position_of(const struct geometry *geometry) {
    return (struct position){{geometry->width, geometry->height}, geometry_row_bits(geometry)};
}

bool pass_dispatch(const struct pass *pass, const struct target *target, struct position *position,
                   struct dispatch *dispatch, struct error *error) {
    struct extent *extent = &position->extent;
    struct launch *launch = &dispatch->launch;
    *dispatch = (struct dispatch){{extent->width, (int)position->row_bits}};
    for (size_t i = 0; i < pass->count; i++) {
        const struct step *step = &pass->steps[i];
        extent->annotations.packed_width = 0; /* any step after `pack` takes its bytes as values */
        if (step->measure && !step->measure(step, extent, error)) {
            error_prefix(error, ">>%s<<", step->stage);
            return false;
        }
        dispatch->keeps_frame = step->keeps_frame;
        dispatch->scratch_bytes = (size_t)step->scratch_bytes * extent->width * extent->height;
        memcpy(&launch->parameters[i * STEP_PARAMETERS_MAX], step->parameters,
               sizeof step->parameters);
    }
    launch->width = extent->width;
    launch->height = extent->height;

    const struct tuning *tuning = &pass->tuning;
    size_t quad_bits = 4 * 8 * (size_t)pass_type(pass, 0)->size;
    dispatch->aligned =
        tuning->schedule->aligns && position->row_bits % quad_bits == 0 && extent->width % 4 == 0;
    struct spread spread = tuning->schedule->spread(pass, target, launch);
    dispatch->local[0] = (size_t)tuning->group_x;
    dispatch->local[1] = (size_t)tuning->group_y;
    dispatch->local[2] = dispatch->global[2] = 1;
    dispatch->global[0] = spread.x * dispatch->local[0];
    dispatch->global[1] = spread.y * dispatch->local[1];

    size_t row = (size_t)extent->width * pass_channels(pass, pass->count) *
                 pass_type(pass, pass->count)->size;
    position->row_bits = 8 * row;
    dispatch->output_bytes = row * extent->height;
    return true;
}
