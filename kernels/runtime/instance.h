/* An instance: a program, prepared for one stream's frames of one geometry. It holds every launch's
 * sizes and parameters, the place of every buffer, and the state of stages that remember earlier
 * frames. instance_run.h runs it.
 *
 * An instance is reference counted. A change of the chain or of the geometry makes a new one, while
 * jobs that are under way keep the old one. Any thread may call. */
#pragma once

#include "kernels/runtime/program.h"
#include "kernels/runtime/state.h"

/* Only the runtime uses these fields. */
struct instance {
    atomic_size_t users;
    struct program *program;
    struct geometry geometry;
    struct dispatch_list list;
    size_t scratch_bytes;
    cl_mem layout;              /* the list's layout on the device, or NULL */
    struct state *state;        /* NULL if the chain has none */
    atomic_size_t recent_bytes; /* the most that a frame of the last finished batch has written */
};

/* This is quick. NULL if the chain cannot take a frame of this size. The instance continues with
 * the state of `previous`, if there is one and it is still valid. */
struct instance *instance_create(struct program *program, const struct geometry *geometry,
                                 const struct instance *previous, struct error *error);
struct instance *instance_share(struct instance *instance);
void instance_release(struct instance *instance); /* takes NULL */

/* Whether it runs this chain on frames of this geometry. */
bool instance_serves(const struct instance *instance, const struct chain *chain,
                     const struct geometry *geometry);

/* It lasts as long as the instance. */
struct program *instance_program(const struct instance *instance);

/* The size of a host buffer for the results of `count` frames. */
size_t instance_bytes(const struct instance *instance, size_t count);

/* The bytes at the start of one frame's result that the kernels may write. */
size_t instance_written_bytes(const struct instance *instance);

/* The size for one frame of the largest buffer between its passes. */
size_t instance_scratch_bytes(const struct instance *instance);

/* The device memory of its state. Takes NULL. */
size_t instance_state_bytes(const struct instance *instance);

/* Makes the next frame that is enqueued the first. Only the thread that enqueues may call. */
void instance_reset(struct instance *instance);

/* For a caller that enqueues jobs some time after it has made them, on that same thread. The first
 * announces a job's frames. The second says which of the frames after those will end a group of an
 * average, from 1 up, or 0 if each frame gives a result. It takes NULL. */
void instance_plan_frames(struct instance *instance, size_t count);
uint64_t instance_frames_to_result(const struct instance *instance);
