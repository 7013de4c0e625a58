/* An instance: a program, prepared for frames of one geometry. It holds every launch's sizes and
 * parameters and the place of every buffer, so that running a frame computes nothing again.
 *
 * An instance never changes, and is reference counted. A change of the chain or of the geometry
 * makes a new one, while jobs that are under way keep the old one. Any thread may call, but only
 * one at a time may enqueue the instances of a program and of the programs built from it. */
#pragma once

#include "kernels/runtime/program.h"

struct instance;

/* Quick, and makes no call to the device. NULL if the chain cannot take a frame of this size. */
struct instance *instance_create(struct program *program, const struct geometry *geometry,
                                 struct error *error);
struct instance *instance_share(struct instance *instance);
void instance_release(struct instance *instance); /* takes NULL */

/* Whether it runs this chain on frames of this geometry. */
bool instance_serves(const struct instance *instance, const struct chain *chain,
                     const struct geometry *geometry);

/* It lasts as long as the instance. */
struct program *instance_program(const struct instance *instance);

/* The size of a host buffer for the results of `count` frames. */
size_t instance_bytes(const struct instance *instance, size_t count);

/* Times the passes from `first` to `last`, on a queue that profiles. Start with the events NULL. */
struct pass_timer {
    size_t first, last;
    cl_event start, end;
};

/* Once the passes are done: their time, or zeros if they never ran. Releases the events. */
struct span pass_timer_take(struct pass_timer *timer);

/* Frames in the device's memory, `pitch` bytes apart. */
struct batch {
    cl_mem frames;
    size_t count, pitch;
};

/* Enqueues the passes alone, for benchmarks. `results` has instance_bytes. `timer` may be NULL. */
bool instance_launch(const struct instance *instance, struct device_queue *queue,
                     const struct batch *batch, cl_mem results, struct pass_timer *timer,
                     struct error *error);

/* Enqueues the passes and the download into `results`, and does not flush the queue. `done` gets an
 * event, which the caller releases. `timer` may be NULL. After a failure, recover the queue. */
bool instance_enqueue(const struct instance *instance, struct device_queue *queue,
                      const struct batch *batch, struct host_buffer *results,
                      struct pass_timer *timer, cl_event *done, struct error *error);

/* Once the event is complete, this makes the tables of a batch of `count` frames. It may have to
 * wait for a further download. For images it does nothing. */
bool instance_finish(struct instance *instance, const struct host_buffer *results, size_t count,
                     struct error *error);

/* The bytes at the start of one frame's result that the kernels may write. */
size_t instance_written_bytes(const struct instance *instance);

/* What a chain made of one frame. */
struct frame_result {
    struct geometry geometry;
    struct annotations annotations;
    size_t offset, bytes; /* where the value lies in the host buffer */
};

/* For frame `index` of a batch, after instance_finish. */
struct frame_result instance_result(const struct instance *instance,
                                    const struct host_buffer *results, size_t index);
