#include "kernels/parts/state.h"

#define FILE_NAME "parts/state.cl"

enum { WIDEST_BLOCK = 64, GPU_BLOCK = 4, GROUP_SIZE = 256 };

/* Rows of the state are whole blocks. `bytes` is the size of one pixel's state. */
static size_t state_bytes(const struct graph_buffer *buffer, const struct extent *extent,
                          const struct target *target) {
    size_t width = round_up((size_t)extent->width, target->cpu ? WIDEST_BLOCK : GPU_BLOCK);
    return buffer->bytes * width * extent->height;
}

static struct group_count count_groups(const struct step *step, const struct launch *launch,
                                       const struct target *target) {
    (void)step;
    size_t blocks = divide_up((size_t)launch->width, GPU_BLOCK) * launch->height;
    return (struct group_count){
        target->cpu ? 2 * (size_t)target->units : divide_up(blocks, GROUP_SIZE), 1};
}

struct step *state_add_step(struct graph *graph, const struct state_step *state) {
    struct graph_buffer buffer = {BUFFER_STATE, "state", "uchar",
                                  4 * (size_t)state->words * graph->pixel.channels,
                                  .more_bytes = state_bytes};
    struct step *step = graph_add(graph, STEP_GLOBAL, (struct snippet){FILE_NAME, "update"},
                                  type_of(graph->pixel.sample));
    step->global =
        (struct global_step){.count_groups = count_groups,
                             .reading = READS_PIXELS_ALONE,
                             .group_frames = state->remembers_all ? 1 : state->group_frames,
                             .remembers_all = state->remembers_all};
    step_bind(step, graph_add_buffer(graph, &buffer));
    step_define(step, "STATE_WORDS", "%d", state->words);
    step_define(step, "GROUP_FRAMES", "%d", state->remembers_all ? 0 : state->group_frames);
    step_include(step, (struct snippet){FILE_NAME, "pairs"});
    step_include(step, state->arithmetic);
    graph->period *= (uint64_t)step->global.group_frames;
    graph->remembers_all |= state->remembers_all;
    return step;
}

void state_add_running_mean(struct graph *graph, const struct value *frames, bool subtracts) {
    struct state_step state = {
        {FILE_NAME, "running mean"}, graph_type(graph)->real ? 3 : 2, .remembers_all = true};
    struct step *step = state_add_step(graph, &state);
    step->parameters[0].whole = frames->whole;
    step_define(step, "SUBTRACTS", "%d", subtracts);
}
