#include "client/engine/runner.h"

#include <stdlib.h>

struct runner_queue {
    struct device_queue queue;
    bool needs_recovery; /* a frame failed on it, and the driver has failed again since */
};

struct running_frame {
    struct instance_run run; /* which holds a reference to its instance */
    uint64_t number;
    struct runner_queue *queue;
    struct pooled_buffer *input, *output;
    cl_event done;
};

struct runner {
    const struct shared_device *shared;
    struct runner_queue queues[2];
    struct running_frame frames[RIM_CHAIN_PENDING_MAX];
    size_t started, finished;
};

static struct running_frame *frame_at(struct runner *runner, size_t index) {
    return &runner->frames[index % COUNT(runner->frames)];
}

static void clear_frame(struct running_frame *frame) {
    if (frame->done)
        clReleaseEvent(frame->done);
    pooled_buffer_release(frame->input);
    pooled_buffer_release(frame->output);
    instance_release(frame->run.instance);
    *frame = (struct running_frame){0};
}

static bool recover(struct runner_queue *queue, struct error *error) {
    queue->needs_recovery = !device_queue_recover(&queue->queue, error);
    return !queue->needs_recovery;
}

/* If the queue cannot be drained, the device may still write to the frame's buffers. They are then
 * never released, so that no other frame gets them. */
static void clear_failed_frame(struct running_frame *frame) {
    struct error ignored;
    instance_reset(frame->run.instance);
    if (!recover(frame->queue, &ignored))
        frame->input = frame->output = NULL;
    clear_frame(frame);
}

static bool enqueue(struct running_frame *frame, size_t size, struct error *error) {
    struct device_queue *queue = &frame->queue->queue;
    struct batch batch = {device_queue_upload(queue, &frame->input->host, size, NULL, error)};
    frame->run.results = &frame->output->host;
    return batch.frames &&
           instance_run_enqueue(&frame->run, queue, &batch, NULL, &frame->done, error) &&
           opencl_check(clFlush(queue->commands), "start a frame", error);
}

/* Frames that are run one at a time all use the first queue, and so only its device memory. */
static struct runner_queue *next_queue(struct runner *runner) {
    return &runner->queues[runner_pending(runner) &&
                           frame_at(runner, runner->started - 1)->queue == runner->queues];
}

/* A GPU uploads slowly what is still in the cores' own caches, so the copy bypasses them. On a CPU
 * the kernels need both the cache and the cores. */
static void copy_in(const struct runner *runner, const void *pixels, size_t size,
                    const struct pooled_buffer *input) {
    bool on_gpu = !runner->shared->device->target.cpu, waits = runner_pending(runner);
    struct copy copy = {&pixels,
                        1,
                        size,
                        input->host.data,
                        .bypasses_cache = on_gpu,
                        .expects_more = on_gpu && waits};
    copier_run(runner->shared->copier, &copy);
}

bool runner_start(struct runner *runner, struct instance *instance, uint64_t number,
                  const void *pixels, size_t size, struct error *error) {
    const struct shared_device *shared = runner->shared;
    struct running_frame *frame = frame_at(runner, runner->started);
    *frame =
        (struct running_frame){{instance_share(instance), NULL, 1}, number, next_queue(runner)};
    if ((frame->queue->needs_recovery && !recover(frame->queue, error)) ||
        !(frame->input = buffer_pool_take(shared->inputs, size, error)) ||
        !(frame->output = buffer_pool_take(shared->outputs, instance_bytes(instance, 1), error))) {
        clear_frame(frame);
        return false;
    }
    copy_in(runner, pixels, size, frame->input);
    if (!enqueue(frame, size, error)) {
        clear_failed_frame(frame);
        return false;
    }
    runner->started++;
    return true;
}

struct pooled_buffer *runner_finish(struct runner *runner, struct frame_result *result,
                                    struct error *error) {
    struct running_frame *frame = frame_at(runner, runner->finished++);
    if (!opencl_check(clWaitForEvents(1, &frame->done), "finish a frame", error) ||
        !instance_run_finish(&frame->run, error)) {
        clear_failed_frame(frame);
        return NULL;
    }
    struct pooled_buffer *output = frame->output;
    *result = instance_run_result(&frame->run, 0, frame->number);
    frame->output = NULL;
    clear_frame(frame);
    return output;
}

size_t runner_pending(const struct runner *runner) {
    return runner->started - runner->finished;
}

struct runner *runner_create(const struct shared_device *shared, struct error *error) {
    struct runner *runner = must(calloc(1, sizeof *runner));
    runner->shared = shared;
    for (size_t i = 0; i < COUNT(runner->queues); i++) {
        if (!device_queue_init(&runner->queues[i].queue, shared->device, false, error)) {
            runner_destroy(runner);
            return NULL;
        }
    }
    return runner;
}

void runner_destroy(struct runner *runner) {
    for (size_t i = 0; i < COUNT(runner->queues); i++)
        device_queue_clear(&runner->queues[i].queue);
    free(runner);
}
