#include "kernels/runtime/instance.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>

/* A download of this size takes hardly longer than one of a few bytes. */
enum { SMALL_DOWNLOAD_BYTES = 16 * 1024 };

struct instance {
    atomic_size_t users;
    struct program *program;
    struct geometry geometry;
    struct dispatch_list list;
    cl_mem layout;              /* the list's layout on the device, or NULL */
    atomic_size_t recent_bytes; /* the most that a frame of the last finished batch needed */
};

static bool copy_layout(struct instance *instance, struct error *error) {
    const struct work_layout *layout = &instance->list.layout;
    cl_int status = CL_SUCCESS;
    if (layout->data)
        instance->layout = clCreateBuffer(program_device(instance->program)->context,
                                          CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, layout->bytes,
                                          layout->data, &status);
    return opencl_check(status, "make a buffer", error);
}

struct instance *instance_create(struct program *program, const struct geometry *geometry,
                                 struct error *error) {
    struct instance *instance = must(malloc(sizeof *instance));
    *instance = (struct instance){1, program_share(program), *geometry};
    if (dispatch_list_init(&instance->list, program_plan(program), &program_device(program)->target,
                           geometry, error) &&
        copy_layout(instance, error))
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
    if (instance->layout)
        clReleaseMemObject(instance->layout);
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
    const struct dispatch_list *list = &instance->list;
    return (count - 1) * list->pitch + list->value_offset + list->value_bytes;
}

size_t instance_written_bytes(const struct instance *instance) {
    return instance->list.output_offset + instance->list.output_bytes;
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
            pitch = instance->list.pitch;
        } else if (argument->storage == STORAGE_CONSTANT) {
            buffers[i] = program_constant(instance->program, argument->index);
        } else if (argument->storage == STORAGE_LAYOUT) {
            buffers[i] = instance->layout;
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
        if (dispatch.is_empty && !event)
            continue;
        if (!bind_arguments(instance, queue, batch, results, &dispatch, buffers, error) ||
            !program_launch(instance->program, i, queue->commands, &dispatch, buffers, event,
                            error))
            return false;
    }
    return true;
}

/* How much of each frame's result to download at once: all that is written or, where the number of
 * records varies, a little more than recent frames needed. */
static size_t likely_bytes(const struct instance *instance) {
    const struct dispatch_list *list = &instance->list;
    size_t all = instance_written_bytes(instance), recent = instance->recent_bytes;
    if (!list->table_size.record_bytes || program_device(instance->program)->target.cpu)
        return all;
    size_t least = list->output_offset + list->table_size.head_bytes;
    return MIN(all, MAX(least, recent + recent / 4) + SMALL_DOWNLOAD_BYTES);
}

/* The queue's buffer is overwritten by the next output, so a result that may be downloaded in two
 * parts needs device memory of its own. */
static cl_mem own_device_copy(const struct device *device, struct host_buffer *results,
                              struct error *error) {
    cl_int status = CL_SUCCESS;
    if (!results->device_copy)
        results->device_copy = clCreateBuffer(device->context, CL_MEM_READ_WRITE,
                                              results->size + SLACK_BYTES, NULL, &status);
    return opencl_check(status, "make a buffer", error) ? results->device_copy : NULL;
}

/* Downloads bytes `from` to `to` of each of `count` frames' results. Without `done`, it waits. */
static bool download(const struct instance *instance, cl_command_queue commands, cl_mem buffer,
                     const struct host_buffer *results, size_t count, size_t from, size_t to,
                     cl_event *done, struct error *error) {
    size_t pitch = instance->list.pitch, origin[3] = {from}, region[3] = {to - from, count, 1};
    cl_int status =
        count == 1 || pitch - (to - from) <= SMALL_DOWNLOAD_BYTES
            ? clEnqueueReadBuffer(commands, buffer, !done, from, (count - 1) * pitch + to - from,
                                  (char *)results->data + from, 0, NULL, done)
            : clEnqueueReadBufferRect(commands, buffer, !done, origin, origin, region, pitch, 0,
                                      pitch, 0, results->data, 0, NULL, done);
    return opencl_check(status, "download the result", error);
}

bool instance_enqueue(const struct instance *instance, struct device_queue *queue,
                      const struct batch *batch, struct host_buffer *results,
                      struct pass_timer *timer, cl_event *done, struct error *error) {
    size_t bytes = likely_bytes(instance);
    results->downloaded = bytes < instance_written_bytes(instance) ? bytes : 0;
    cl_mem buffer = results->downloaded
                        ? own_device_copy(queue->device, results, error)
                        : device_queue_buffer_for(queue, STORAGE_RESULTS, results, error);
    return buffer && instance_launch(instance, queue, batch, buffer, timer, error) &&
           download(instance, queue->commands, buffer, results, batch->count, 0, bytes, done,
                    error);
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

static struct annotations annotate(const struct instance *instance, const char *result) {
    const struct graph *graph = program_plan(instance->program)->passes->graph;
    struct annotations annotations = instance->list.annotations;
    for (size_t i = 0; i < graph->report_count; i++) {
        const struct report *report = &graph->reports[i];
        size_t buffer = report->buffer;
        report->write(report,
                      buffer == NO_BUFFER ? NULL : result + instance->list.buffers[buffer].offset,
                      &annotations);
    }
    return annotations;
}

/* The most bytes that a frame of the batch has written. */
static size_t used_bytes(const struct dispatch_list *list, const char *results, size_t count) {
    size_t records = 0;
    for (size_t i = 0; list->table_size.record_bytes && i < count; i++)
        records =
            MAX(records, *(const uint32_t *)(results + i * list->pitch + list->output_offset));
    return list->output_offset + list->table_size.head_bytes +
           MIN(records, list->table_size.rows) * list->table_size.record_bytes;
}

bool instance_finish(struct instance *instance, const struct host_buffer *results, size_t count,
                     struct error *error) {
    const struct dispatch_list *list = &instance->list;
    if (!list->table)
        return true;
    size_t used = instance->recent_bytes = used_bytes(list, results->data, count);
    if (results->downloaded && used > results->downloaded &&
        !download(instance, program_device(instance->program)->late_downloads, results->device_copy,
                  results, count, results->downloaded, used, NULL, error))
        return false;
    struct table_context context = list->table_context;
    for (size_t i = 0; i < count; i++) {
        char *result = (char *)results->data + i * list->pitch, *rows = result + list->value_offset;
        context.level = annotate(instance, result).level;
        ((uint64_t *)rows)[-1] = list->table->finish(&context, result + list->output_offset, rows);
    }
    return true;
}

struct frame_result instance_result(const struct instance *instance,
                                    const struct host_buffer *results, size_t index) {
    const struct dispatch_list *list = &instance->list;
    const char *start = (const char *)results->data + index * list->pitch;
    struct frame_result result = {list->geometry, annotate(instance, start),
                                  index * list->pitch + list->value_offset, list->value_bytes};
    if (list->table) {
        table_set_rows(&result.geometry, &result.annotations,
                       ((const uint64_t *)(start + list->value_offset))[-1], list->geometry.height);
        result.bytes = geometry_bytes(&result.geometry);
    }
    return result;
}
