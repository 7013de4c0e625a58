/* One batch of frames on its way through an instance: enqueue it, wait for its event, finish it,
 * and read each frame's result. One thread at a time may enqueue the instances of a program and of
 * the programs built from it, and that thread reads the results. Another may finish the batch. */
#pragma once

#include "kernels/runtime/instance.h"

/* The caller sets the first three fields, and keeps them valid until it has read the results. */
struct instance_run {
    struct instance *instance;
    struct host_buffer *results; /* of at least instance_bytes */
    size_t count;                /* of frames */

    uint64_t frames_before; /* that the state had seen */
    size_t downloaded;      /* bytes of each result, if more may be left on the device; else 0 */
};

/* Frames in the device's memory, `pitch` bytes apart. */
struct batch {
    cl_mem frames;
    size_t pitch;
};

/* Times the passes from `first` to `last`, on a queue that profiles. Start with the events NULL. */
struct pass_timer {
    size_t first, last;
    cl_event start, end;
};

/* Once the passes are done: their time, or zeros if they never ran. Releases the events. */
struct span pass_timer_take(struct pass_timer *timer);

/* Enqueues the passes and the download. Flush the queue before another gets this instance. `done`
 * gets an event, which the caller releases. `timer` may be NULL. After a failure, recover the queue
 * and reset the instance. */
bool instance_run_enqueue(struct instance_run *run, struct device_queue *queue,
                          const struct batch *batch, struct pass_timer *timer, cl_event *done,
                          struct error *error);

/* The passes alone, into a buffer of the caller's. */
bool instance_run_launch(struct instance_run *run, struct device_queue *queue,
                         const struct batch *batch, cl_mem results, struct pass_timer *timer,
                         struct error *error);

/* Once the event is complete, this makes the tables. It may have to wait for a further download.
 * For images it does nothing. */
bool instance_run_finish(const struct instance_run *run, struct error *error);

/* Once the event is complete: whether that takes only some microseconds, and waits for nothing. */
bool instance_run_finishes_quickly(const struct instance_run *run);

/* The frames of a batch that give a value: `count` of them, `step` apart. The others are absorbed
 * by an average. */
struct frame_selection {
    size_t first, step, count;
};

struct frame_selection instance_run_selection(const struct instance_run *run);

/* What a chain made of one frame. */
struct frame_result {
    bool has_value; /* if not, the frame was absorbed, and the rest is zero */
    struct geometry geometry;
    struct annotations annotations;
    size_t offset, bytes; /* where the value lies in the host buffer */
};

/* For frame `index` of the batch, whose frame number is `number`. Call it for every frame in turn,
 * so that a result can name the first frame that it rests on. */
struct frame_result instance_run_result(const struct instance_run *run, size_t index,
                                        uint64_t number);
