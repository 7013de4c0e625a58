#include "kernels/graph/dispatch.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

/* The state between two passes. */
struct dispatcher {
    const struct plan *plan;
    const struct target *target;
    struct dispatch_list *list;
    size_t pass; /* the next one */

    /* The image that it reads. */
    struct extent extent;
    size_t row_bits;
    struct placement image;

    size_t summary_bytes;
    size_t first_free_pass[STORAGE_ZEROED + 1][TEMPORARIES_MAX];
};

/* Memory */

static struct placement take_temporary(struct dispatcher *dispatcher, enum storage storage,
                                       size_t bytes, size_t last_pass) {
    size_t *first_free_pass = dispatcher->first_free_pass[storage], index = 0;
    while (index < TEMPORARIES_MAX && first_free_pass[index] > dispatcher->pass)
        index++;
    assert(index < TEMPORARIES_MAX);
    first_free_pass[index] = last_pass + 1;
    return (struct placement){storage, index, .pitch = batch_pitch(bytes)};
}

static bool binds(const struct pass *pass, size_t buffer) {
    struct pass_buffers buffers = pass_buffers(pass);
    for (size_t i = 0; i < buffers.count; i++)
        if (buffers.indices[i] == buffer)
            return true;
    return false;
}

static size_t last_pass_binding(const struct plan *plan, size_t buffer) {
    size_t last = plan->count - 1;
    while (!binds(&plan->passes[last], buffer))
        last--;
    return last;
}

static bool keeps_frame(const struct pass *pass) {
    return pass->count && pass->steps[pass->count - 1].global.keeps_frame;
}

/* The last pass that reads the image that pass `writer` makes. */
static size_t last_pass_reading(const struct plan *plan, size_t writer) {
    size_t last = writer + 1;
    while (last + 1 < plan->count && keeps_frame(&plan->passes[last]))
        last++;
    return last;
}

static struct placement place_buffer(struct dispatcher *dispatcher, size_t index) {
    const struct graph_buffer *buffer = &dispatcher->plan->passes->graph->buffers[index];
    const struct extent *extent = &dispatcher->extent;
    size_t bytes = buffer->bytes + buffer->pixel_bytes * extent->width * extent->height;
    if (buffer->kind == BUFFER_CONSTANT)
        return (struct placement){STORAGE_CONSTANT, index};
    if (buffer->kind != BUFFER_SUMMARY)
        return take_temporary(dispatcher,
                              buffer->kind == BUFFER_ZEROED ? STORAGE_ZEROED : STORAGE_SCRATCH,
                              bytes, last_pass_binding(dispatcher->plan, index));
    struct placement summary = {STORAGE_RESULTS, .offset = dispatcher->summary_bytes};
    dispatcher->summary_bytes += round_up(bytes, sizeof(int64_t));
    return summary;
}

/* Launches */

/* Places the step's new buffers, and moves the extent past the step. */
static bool enter_step(struct dispatcher *dispatcher, const struct step *step,
                       struct error *error) {
    for (size_t i = 0; i < step->buffer_count; i++) {
        struct placement *placement = &dispatcher->list->buffers[step->buffers[i]];
        bool is_placed = placement->storage != STORAGE_SCRATCH || placement->pitch;
        if (!is_placed)
            *placement = place_buffer(dispatcher, step->buffers[i]);
    }
    dispatcher->extent.annotations.packed_width = 0; /* a step after `pack` sees bytes as values */
    if (!step->resize || step->resize(step, &dispatcher->extent, error))
        return true;
    error_prefix(error, ">>%s<<", step->stage);
    return false;
}

static void size_launch(const struct dispatcher *dispatcher, const struct pass *pass,
                        struct dispatch *dispatch) {
    const struct tuning *tuning = &pass->tuning;
    struct launch *launch = &dispatch->launch;
    launch->width = dispatcher->extent.width;
    launch->height = dispatcher->extent.height;
    size_t quad_bits = 4 * 8 * (size_t)pass_type(pass, 0)->size;
    dispatch->aligned =
        tuning->schedule->aligns && dispatcher->row_bits % quad_bits == 0 && launch->width % 4 == 0;
    struct group_count groups = tuning->schedule->count_groups(pass, dispatcher->target, launch);
    dispatch->local[0] = (size_t)tuning->group_x;
    dispatch->local[1] = (size_t)tuning->group_y;
    dispatch->local[2] = dispatch->global[2] = 1;
    dispatch->global[0] = groups.x * dispatch->local[0];
    dispatch->global[1] = groups.y * dispatch->local[1];
}

/* Gives the pass its output, which becomes the next pass's input. */
static struct placement place_output(struct dispatcher *dispatcher, const struct pass *pass) {
    struct dispatch_list *list = dispatcher->list;
    if (keeps_frame(pass))
        return (struct placement){STORAGE_RESULTS};
    size_t row = (size_t)dispatcher->extent.width * pass_channels(pass, pass->count) *
                 pass_type(pass, pass->count)->size;
    dispatcher->row_bits = 8 * row;
    list->value_bytes = row * dispatcher->extent.height;
    if (dispatcher->pass + 1 < dispatcher->plan->count)
        return dispatcher->image =
                   take_temporary(dispatcher, STORAGE_SCRATCH, list->value_bytes,
                                  last_pass_reading(dispatcher->plan, dispatcher->pass));
    size_t offset = batch_pitch(dispatcher->summary_bytes);
    return list->value = (struct placement){STORAGE_RESULTS, .offset = offset,
                                            .pitch = offset + batch_pitch(list->value_bytes)};
}

static bool dispatch_pass(struct dispatcher *dispatcher, struct error *error) {
    const struct pass *pass = &dispatcher->plan->passes[dispatcher->pass];
    struct dispatch *dispatch = &dispatcher->list->passes[dispatcher->pass];
    dispatch->launch = (struct launch){dispatcher->extent.width, (int)dispatcher->row_bits};
    for (size_t i = 0; i < pass->count; i++) {
        if (!enter_step(dispatcher, &pass->steps[i], error))
            return false;
        memcpy(&dispatch->launch.parameters[i * STEP_PARAMETERS_MAX], pass->steps[i].parameters,
               sizeof pass->steps[i].parameters);
    }
    size_launch(dispatcher, pass, dispatch);
    dispatch->arguments[dispatch->argument_count++] = dispatcher->image;
    dispatch->arguments[dispatch->argument_count++] = place_output(dispatcher, pass);
    struct pass_buffers buffers = pass_buffers(pass);
    for (size_t i = 0; i < buffers.count; i++)
        dispatch->arguments[dispatch->argument_count++] =
            dispatcher->list->buffers[buffers.indices[i]];
    return true;
}

bool dispatch_list_init(struct dispatch_list *list, const struct plan *plan,
                        const struct target *target, const struct geometry *geometry,
                        struct error *error) {
    const struct graph *graph = plan->passes->graph;
    *list = (struct dispatch_list){must(calloc(plan->count, sizeof *list->passes)),
                                   must(calloc(graph->buffer_count + 1, sizeof *list->buffers))};
    struct dispatcher dispatcher = {plan,
                                    target,
                                    list,
                                    .extent = {geometry->width, geometry->height},
                                    .row_bits = geometry_row_bits(geometry),
                                    .image = {STORAGE_FRAMES}};
    for (; dispatcher.pass < plan->count; dispatcher.pass++)
        if (!dispatch_pass(&dispatcher, error))
            return false;
    list->geometry =
        (struct geometry){dispatcher.extent.width, dispatcher.extent.height, {graph->pixel}};
    list->annotations = dispatcher.extent.annotations;
    return true;
}

void dispatch_list_clear(struct dispatch_list *list) {
    free(list->passes);
    free(list->buffers);
}
