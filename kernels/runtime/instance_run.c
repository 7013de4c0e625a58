#include "kernels/runtime/instance_run.h"

#include <sys/param.h>

/* A download of this size takes hardly longer than one of a few bytes. */
enum { SMALL_DOWNLOAD_BYTES = 16 * 1024 };

/* Making rows from this many bytes takes less time than waking another thread for it. */
enum { QUICK_FINISH_BYTES = 64 * 1024 };

static const struct graph *graph_of(const struct instance_run *run) {
    return program_plan(run->instance->program)->passes->graph;
}

/* The frames that end a group of `period`. A step matters only between two of them. */
static struct frame_selection select_frames(const struct instance_run *run, uint64_t period) {
    size_t first = period - 1 - run->frames_before % period;
    size_t count = first < run->count ? (run->count - 1 - first) / period + 1 : 0;
    return (struct frame_selection){count ? first : 0, count > 1 ? period : 0, count};
}

struct frame_selection instance_run_selection(const struct instance_run *run) {
    return select_frames(run, graph_of(run)->period);
}

/* Launching */

struct launcher {
    const struct instance_run *run;
    struct device_queue *queue;
    const struct batch *batch;
    cl_mem results;
    struct error *error;
};

/* NULL on an error. `pitch` gets the bytes from one frame of the batch to the next. */
static cl_mem find_buffer(const struct launcher *launcher, const struct placement *argument,
                          size_t *pitch) {
    const struct instance *instance = launcher->run->instance;
    *pitch = 0;
    switch (argument->storage) {
    case STORAGE_FRAMES:
        *pitch = launcher->batch->pitch;
        return launcher->batch->frames;
    case STORAGE_RESULTS:
        *pitch = instance->list.pitch;
        return launcher->results;
    case STORAGE_CONSTANT:
        return program_constant(instance->program, argument->index);
    case STORAGE_LAYOUT:
        return instance->layout;
    case STORAGE_STATE:
        return state_buffer(instance->state, launcher->queue->device, argument->index,
                            argument->pitch, launcher->error);
    default:
        *pitch = argument->pitch;
        return device_queue_buffer(launcher->queue, argument->storage, argument->index,
                                   launcher->run->count * *pitch, launcher->error);
    }
}

static bool bind_arguments(const struct launcher *launcher, struct frame_selection frames,
                           struct dispatch *dispatch, cl_mem *buffers) {
    for (size_t i = 0; i < dispatch->argument_count; i++) {
        size_t pitch = 0;
        if (!(buffers[i] = find_buffer(launcher, &dispatch->arguments[i], &pitch)))
            return false;
        dispatch->launch.offsets[i] = (int)(dispatch->arguments[i].offset + frames.first * pitch);
        dispatch->launch.pitches[i] = (int)(frames.step * pitch);
    }
    return true;
}

/* Jobs alternate between queues, so each update of the state waits for the one before it. */
static bool launch_with_state(const struct launcher *launcher, size_t pass,
                              struct dispatch *dispatch, const cl_mem *buffers, cl_event *event) {
    const struct instance *instance = launcher->run->instance;
    uint64_t before = launcher->run->frames_before / dispatch->period;
    dispatch->launch.frames = (int)dispatch->global[2];
    dispatch->launch.frames_before =
        (int)(dispatch->remembers_all ? MIN(before, 1 << 30) : before % dispatch->group_frames);
    dispatch->global[2] = 1;
    cl_event update = NULL;
    bool ok = program_launch(instance->program, pass, launcher->queue->commands, dispatch, buffers,
                             instance->state->last_update, &update, launcher->error) &&
              state_set_last_update(instance->state, update, launcher->error);
    if (event)
        *event = update;
    else if (update)
        clReleaseEvent(update);
    return ok;
}

static bool launch_pass(const struct launcher *launcher, size_t pass, cl_event *event) {
    const struct instance *instance = launcher->run->instance;
    struct dispatch dispatch = instance->list.passes[pass];
    struct frame_selection frames = select_frames(launcher->run, dispatch.period);
    if (!frames.count || (dispatch.is_empty && !event))
        return true;
    cl_mem buffers[PASS_BUFFERS_MAX];
    dispatch.global[2] = frames.count;
    return bind_arguments(launcher, frames, &dispatch, buffers) &&
           (instance->state && dispatch.group_frames
                ? launch_with_state(launcher, pass, &dispatch, buffers, event)
                : program_launch(instance->program, pass, launcher->queue->commands, &dispatch,
                                 buffers, NULL, event, launcher->error));
}

bool instance_run_launch(struct instance_run *run, struct device_queue *queue,
                         const struct batch *batch, cl_mem results, struct pass_timer *timer,
                         struct error *error) {
    struct launcher launcher = {run, queue, batch, results, error};
    struct state *state = run->instance->state;
    run->frames_before = state ? state->frames : 0;
    if (state) {
        state->frames += run->count;
        state->planned -= MIN(state->planned, run->count);
    }
    for (size_t i = 0; i < program_plan(run->instance->program)->count; i++) {
        cl_event *event = timer && i == timer->last    ? &timer->end
                          : timer && i == timer->first ? &timer->start
                                                       : NULL;
        if (!launch_pass(&launcher, i, event))
            return false;
    }
    return true;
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

/* Downloading */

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

/* Downloads bytes `from` to `to` of each result that has a value. Without `done`, it waits. */
static bool download(const struct instance_run *run, cl_command_queue commands, cl_mem buffer,
                     size_t from, size_t to, cl_event *done, struct error *error) {
    struct frame_selection frames = instance_run_selection(run);
    size_t pitch = frames.step * run->instance->list.pitch, size = to - from;
    size_t start = frames.first * run->instance->list.pitch + from;
    size_t origin[3] = {start}, region[3] = {size, frames.count, 1};
    char *host = run->results->data;
    cl_int status = CL_SUCCESS;
    if (!frames.count)
        status = clEnqueueMarkerWithWaitList(commands, 0, NULL, done);
    else if (pitch <= size + SMALL_DOWNLOAD_BYTES ||
             program_device(run->instance->program)->target.cpu)
        status =
            clEnqueueReadBuffer(commands, buffer, !done, start, (frames.count - 1) * pitch + size,
                                host + start, 0, NULL, done);
    else
        status = clEnqueueReadBufferRect(commands, buffer, !done, origin, origin, region, pitch, 0,
                                         pitch, 0, host, 0, NULL, done);
    return opencl_check(status, "download the result", error);
}

bool instance_run_enqueue(struct instance_run *run, struct device_queue *queue,
                          const struct batch *batch, struct pass_timer *timer, cl_event *done,
                          struct error *error) {
    size_t bytes = likely_bytes(run->instance);
    run->downloaded = bytes < instance_written_bytes(run->instance) ? bytes : 0;
    cl_mem buffer = run->downloaded
                        ? own_device_copy(queue->device, run->results, error)
                        : device_queue_buffer_for(queue, STORAGE_RESULTS, run->results, error);
    return buffer && instance_run_launch(run, queue, batch, buffer, timer, error) &&
           download(run, queue->commands, buffer, 0, bytes, done, error);
}

/* Results */

static char *result_at(const struct instance_run *run, size_t index) {
    return (char *)run->results->data + index * run->instance->list.pitch;
}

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
static size_t used_bytes(const struct instance_run *run, struct frame_selection frames) {
    const struct dispatch_list *list = &run->instance->list;
    size_t records = 0;
    for (size_t i = 0; list->table_size.record_bytes && i < frames.count; i++) {
        const char *output = result_at(run, frames.first + i * frames.step) + list->output_offset;
        records = MAX(records, *(const uint32_t *)output);
    }
    return list->output_offset + list->table_size.head_bytes +
           MIN(records, list->table_size.rows) * list->table_size.record_bytes;
}

bool instance_run_finishes_quickly(const struct instance_run *run) {
    struct frame_selection frames = instance_run_selection(run);
    if (!run->instance->list.table || !frames.count)
        return true;
    size_t used = used_bytes(run, frames);
    return frames.count * used <= QUICK_FINISH_BYTES &&
           (!run->downloaded || used <= run->downloaded);
}

bool instance_run_finish(const struct instance_run *run, struct error *error) {
    struct instance *instance = run->instance;
    const struct dispatch_list *list = &instance->list;
    struct frame_selection frames = instance_run_selection(run);
    if (!list->table || !frames.count)
        return true;
    size_t used = used_bytes(run, frames);
    instance->recent_bytes = used;
    if (run->downloaded && used > run->downloaded &&
        !download(run, program_device(instance->program)->late_downloads, run->results->device_copy,
                  run->downloaded, used, NULL, error))
        return false;
    struct table_context context = list->table_context;
    for (size_t i = 0; i < frames.count; i++) {
        char *result = result_at(run, frames.first + i * frames.step);
        char *rows = result + list->value_offset;
        context.level = annotate(instance, result).level;
        ((uint64_t *)rows)[-1] = list->table->finish(&context, result + list->output_offset, rows);
    }
    return true;
}

struct frame_result instance_run_result(const struct instance_run *run, size_t index,
                                        uint64_t number) {
    const struct instance *instance = run->instance;
    const struct dispatch_list *list = &instance->list;
    const struct graph *graph = graph_of(run);
    uint64_t before = run->frames_before + index;
    uint64_t frames = 1 + (graph->remembers_all ? before : before % graph->period);
    if (instance->state && frames == 1)
        instance->state->first_frame = number;
    if ((before + 1) % graph->period)
        return (struct frame_result){false};

    const char *start = result_at(run, index);
    struct frame_result result = {true, list->geometry, annotate(instance, start),
                                  index * list->pitch + list->value_offset, list->value_bytes};
    if (instance->state) {
        result.annotations.frames = frames;
        result.annotations.first_frame = instance->state->first_frame;
    }
    if (list->table) {
        table_set_rows(&result.geometry, &result.annotations,
                       ((const uint64_t *)(start + list->value_offset))[-1], list->geometry.height);
        result.bytes = geometry_bytes(&result.geometry);
    }
    return result;
}
