#include "kernels/graph/dispatch.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "kernels/graph/stage.h"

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

    uint64_t period;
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
    return (struct placement){storage, index, .pitch = batch_pitch(bytes ? bytes : 1)};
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
    return pass->count && pass->steps[pass->count - 1].global.keeps_frame &&
           !pass_fuses_tile_step(pass);
}

/* The last pass that reads the image that pass `writer` makes. */
static size_t last_pass_reading(const struct plan *plan, size_t writer) {
    size_t last = writer + 1;
    while (last + 1 < plan->count && keeps_frame(&plan->passes[last]))
        last++;
    return last;
}

static struct placement keep_image(struct dispatcher *dispatcher, size_t last_pass) {
    struct placement image = dispatcher->image;
    if (image.storage == STORAGE_SCRATCH) {
        size_t *first_free_pass = &dispatcher->first_free_pass[STORAGE_SCRATCH][image.index];
        *first_free_pass = MAX(*first_free_pass, last_pass + 1);
    }
    return image;
}

static struct placement place_buffer(struct dispatcher *dispatcher, size_t index) {
    const struct graph_buffer *buffer = &dispatcher->plan->passes->graph->buffers[index];
    const struct extent *extent = &dispatcher->extent;
    size_t bytes =
        buffer->bytes + buffer->pixel_bytes * extent->width * extent->height +
        (buffer->more_bytes ? buffer->more_bytes(buffer, extent, dispatcher->target) : 0);
    if (buffer->kind == BUFFER_CONSTANT)
        return (struct placement){STORAGE_CONSTANT, index};
    if (buffer->kind == BUFFER_IMAGE)
        return keep_image(dispatcher, last_pass_binding(dispatcher->plan, index));
    if (buffer->kind == BUFFER_LAYOUT)
        return (struct placement){STORAGE_LAYOUT};
    if (buffer->kind == BUFFER_STATE) {
        dispatcher->list->state_bytes += bytes;
        return (struct placement){STORAGE_STATE, dispatcher->list->state_count++, .pitch = bytes};
    }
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

static void compute_layout(const struct dispatcher *dispatcher, const struct step *step) {
    for (size_t i = 0; i < step->buffer_count; i++) {
        const struct graph_buffer *buffer =
            &dispatcher->plan->passes->graph->buffers[step->buffers[i]];
        if (buffer->kind == BUFFER_LAYOUT && !dispatcher->list->layout.data)
            dispatcher->list->layout =
                buffer->lay_out(buffer, &dispatcher->extent, dispatcher->target);
    }
}

static void size_launch(const struct dispatcher *dispatcher, const struct pass *pass,
                        struct dispatch *dispatch) {
    const struct tuning *tuning = &pass->tuning;
    struct launch *launch = &dispatch->launch;
    launch->width = dispatcher->extent.width;
    launch->height = dispatcher->extent.height;
    size_t quad_bits = 4 * 8 * (size_t)pass_type(pass, 0)->size;
    dispatch->aligned = pass_has_aligned_kernel(pass) && dispatcher->row_bits % quad_bits == 0 &&
                        launch->width % 4 == 0;
    struct group_count groups = tuning->schedule->count_groups(pass, dispatcher->target, launch);
    dispatch->is_empty = !groups.x;
    if (dispatch->is_empty) { /* it may still be launched, to time it */
        groups = (struct group_count){1, 1};
        launch->width = 0;
    }
    dispatch->local[0] = (size_t)tuning->group_x;
    dispatch->local[1] = (size_t)tuning->group_y;
    dispatch->local[2] = dispatch->global[2] = 1;
    dispatch->global[0] = groups.x * dispatch->local[0];
    dispatch->global[1] = groups.y * dispatch->local[1];
}

/* An image that the pass writes becomes the next pass's input. Any other output is the result. */
static struct placement place_output(struct dispatcher *dispatcher, const struct pass *pass) {
    if (keeps_frame(pass))
        return (struct placement){STORAGE_RESULTS};
    size_t row = (size_t)dispatcher->extent.width * pass_channels(pass, pass->count) *
                 pass_type(pass, pass->count)->size;
    dispatcher->row_bits = 8 * row;
    dispatcher->list->output_bytes = row * dispatcher->extent.height;
    if (dispatcher->pass + 1 == dispatcher->plan->count)
        return (struct placement){STORAGE_RESULTS};
    return dispatcher->image =
               take_temporary(dispatcher, STORAGE_SCRATCH, dispatcher->list->output_bytes,
                              last_pass_reading(dispatcher->plan, dispatcher->pass));
}

static bool dispatch_pass(struct dispatcher *dispatcher, struct error *error) {
    const struct pass *pass = &dispatcher->plan->passes[dispatcher->pass];
    struct dispatch *dispatch = &dispatcher->list->passes[dispatcher->pass];
    dispatch->launch = (struct launch){dispatcher->extent.width, (int)dispatcher->row_bits};
    for (size_t i = 0; i < pass->count; i++) {
        const struct step *step = &pass->steps[i];
        union parameter *parameters = &dispatch->launch.parameters[pass_first_parameter(pass, i)];
        if (!enter_step(dispatcher, step, error))
            return false;
        compute_layout(dispatcher, step);
        memcpy(parameters, step->parameters, step->parameter_count * sizeof *parameters);
        if (step->adapt)
            step->adapt(step, &dispatcher->extent, dispatcher->target, parameters);
    }
    dispatch->period = dispatcher->period;
    const struct step *last = pass_global_step(pass);
    if (last && last->global.group_frames) {
        dispatch->group_frames = last->global.group_frames;
        dispatch->remembers_all = last->global.remembers_all;
        dispatcher->period *= (uint64_t)dispatch->group_frames;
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

/* The result */

static const struct value *pixel_size_of(const struct graph *graph) {
    for (size_t i = 0; graph->stage->options[i].name; i++)
        if (graph->stage->options[i].type == OPTION_LENGTH && graph->values[i].set)
            return &graph->values[i];
    return NULL;
}

static bool lay_out_table(const struct dispatcher *dispatcher, struct error *error) {
    const struct graph *graph = dispatcher->plan->passes->graph;
    const struct value *pixel_size = pixel_size_of(graph);
    struct dispatch_list *list = dispatcher->list;
    struct table_size *size = &list->table_size;
    list->table = graph->stage->table;
    list->table_context = (struct table_context){graph->values,
                                                 graph->pixel,
                                                 dispatcher->extent,
                                                 dispatcher->target,
                                                 pixel_size ? pixel_size->number : 1,
                                                 list->layout};
    if (!list->table->size(&list->table_context, size, error)) {
        error_prefix(error, ">>%s<<", graph->stage->name);
        return false;
    }
    list->annotations = (struct annotations){0}; /* positions need no origin or binning */
    if (pixel_size)
        memcpy(list->annotations.unit, pixel_size->name.text, UNIT_TEXT_SIZE);
    table_init(&list->geometry, &list->annotations, list->table->columns, list->table->sample,
               (int)size->rows);
    list->output_bytes = size->head_bytes + size->rows * size->record_bytes;
    list->value_offset += batch_pitch(list->output_bytes + sizeof(uint64_t));
    list->value_bytes = size->rows * list->geometry.width * sample_size(list->table->sample);
    return true;
}

static bool lay_out_result(const struct dispatcher *dispatcher, struct error *error) {
    const struct graph *graph = dispatcher->plan->passes->graph;
    const struct extent *extent = &dispatcher->extent;
    struct dispatch_list *list = dispatcher->list;
    list->geometry = (struct geometry){extent->width, extent->height, {graph->pixel}};
    if (graph->pixel.mosaic)
        list->geometry.encoding.pixel.mosaic = extent_mosaic(extent);
    list->annotations = extent_annotations(extent);
    list->value_offset = list->output_offset = batch_pitch(dispatcher->summary_bytes);
    list->value_bytes = list->output_bytes;
    if (graph->stage->table && !lay_out_table(dispatcher, error))
        return false;
    list->pitch = list->value_offset + batch_pitch(list->value_bytes);
    for (size_t i = 0; i < dispatcher->plan->count; i++) {
        struct placement *output = &list->passes[i].arguments[OUTPUT_BUFFER];
        output->offset = output->storage == STORAGE_RESULTS ? list->output_offset : 0;
    }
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
                                    .extent = extent_of(geometry),
                                    .row_bits = geometry_row_bits(geometry),
                                    .image = {STORAGE_FRAMES},
                                    .period = 1};
    for (; dispatcher.pass < plan->count; dispatcher.pass++)
        if (!dispatch_pass(&dispatcher, error))
            return false;
    return lay_out_result(&dispatcher, error);
}

void dispatch_list_clear(struct dispatch_list *list) {
    free(list->passes);
    free(list->buffers);
    free(list->layout.data);
}
