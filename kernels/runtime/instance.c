#include "kernels/runtime/instance.h"

#include <stdatomic.h>
#include <stdlib.h>

struct instance {
    atomic_size_t users;
    struct program *program;
    struct geometry geometry;
    struct dispatch_list list;
};

struct instance *instance_create(struct program *program, const struct geometry *geometry,
                                 struct error *error) {
    struct instance *instance = must(malloc(sizeof *instance));
    *instance = (struct instance){1, program_share(program), *geometry};
    if (dispatch_list_init(&instance->list, program_plan(program), &program_device(program)->target,
                           geometry, error))
        return instance;
    instance_release(instance);
    return NULL;
}

struct instance *instance_share(struct instance *instance) {
    instance->users++;
    return instance;
}

void instance_release(struct instance *instance) {
    if (!instance || --instance->users)
        return;
    dispatch_list_clear(&instance->list);
    program_release(instance->program);
    free(instance);
}

bool instance_serves(const struct instance *instance, const struct chain *chain,
                     const struct geometry *geometry) {
    return program_chain(instance->program) == chain &&
           geometry_equal(&instance->geometry, geometry);
}

struct program *instance_program(const struct instance *instance) {
    return instance->program;
}

size_t instance_bytes(const struct instance *instance, size_t count) {
    const struct placement *value = &instance->list.value;
    return (count - 1) * value->pitch + value->offset + instance->list.value_bytes;
}

/* Running */

/* Spreads a pass's launch over the batch, and finds the buffer of each argument. */
static bool bind_arguments(const struct instance *instance, struct device_queue *queue,
                           const struct batch *batch, cl_mem results, struct dispatch *dispatch,
                           cl_mem *buffers, struct error *error) {
    dispatch->global[2] = batch->count;
    for (size_t i = 0; i < dispatch->argument_count; i++) {
        const struct placement *argument = &dispatch->arguments[i];
        size_t pitch = argument->pitch;
        if (argument->storage == STORAGE_FRAMES) {
            buffers[i] = batch->frames;
            pitch = batch->pitch;
        } else if (argument->storage == STORAGE_RESULTS) {
            buffers[i] = results;
            pitch = instance->list.value.pitch;
        } else if (argument->storage == STORAGE_CONSTANT) {
            buffers[i] = program_constant(instance->program, argument->index);
        } else if (!(buffers[i] = device_queue_buffer(queue, argument->storage, argument->index,
                                                      batch->count * pitch, error))) {
            return false;
        }
        dispatch->launch.offsets[i] = (int)argument->offset;
        dispatch->launch.pitches[i] = batch->count > 1 ? (int)pitch : 0; /* one frame may be huge */
    }
    return true;
}

bool instance_launch(const struct instance *instance, struct device_queue *queue,
                     const struct batch *batch, cl_mem results, struct pass_timer *timer,
                     struct error *error) {
    for (size_t i = 0; i < program_plan(instance->program)->count; i++) {
        struct dispatch dispatch = instance->list.passes[i];
        cl_mem buffers[PASS_BUFFERS_MAX];
        cl_event *event = timer && i == timer->last    ? &timer->end
                          : timer && i == timer->first ? &timer->start
                                                       : NULL;
        if (!bind_arguments(instance, queue, batch, results, &dispatch, buffers, error) ||
            !program_launch(instance->program, i, queue->commands, &dispatch, buffers, event,
                            error))
            return false;
    }
    return true;
}

bool instance_enqueue(const struct instance *instance, struct device_queue *queue,
                      const struct batch *batch, const struct host_buffer *results,
                      struct pass_timer *timer, cl_event *done, struct error *error) {
    cl_mem buffer = device_queue_buffer_for(queue, STORAGE_RESULTS, results, error);
    return buffer && instance_launch(instance, queue, batch, buffer, timer, error) &&
           device_queue_download(queue, buffer, results->data,
                                 instance_bytes(instance, batch->count), done, error);
}

struct span pass_timer_take(struct pass_timer *timer) {
    struct span span = {0};
    if (timer->end) {
        span = span_of(timer->start ? timer->start : timer->end, timer->end);
        clReleaseEvent(timer->end);
    }
    if (timer->start)
        clReleaseEvent(timer->start);
    timer->start = timer->end = NULL;
    return span;
}

/* Results */

static const union parameter *summary_of(const struct instance *instance, const struct step *step,
                                         const char *result) {
    for (size_t i = 0; i < step->buffer_count; i++) {
        const struct placement *placement = &instance->list.buffers[step->buffers[i]];
        if (placement->storage == STORAGE_RESULTS)
            return (const union parameter *)(result + placement->offset);
    }
    return NULL;
}

struct frame_result instance_result(const struct instance *instance,
                                    const struct host_buffer *results, size_t index) {
    const struct dispatch_list *list = &instance->list;
    const struct graph *graph = program_plan(instance->program)->passes->graph;
    size_t start = index * list->value.pitch;
    struct frame_result result = {list->geometry, list->annotations, start + list->value.offset,
                                  list->value_bytes};
    for (size_t i = 0; i < graph->count; i++) {
        const struct step *step = &graph->steps[i];
        if (step->report)
            step->report(step, summary_of(instance, step, (const char *)results->data + start),
                         &result.annotations);
    }
    return result;
}
