/* A plan, built for a device and ready to launch. Creating one is slow, and any thread may do it;
 * after that one thread at a time may call. */
#pragma once

#include "kernels/graph/plan.h"
#include "kernels/runtime/device_queue.h"

struct program;

/* The plan is copied, and its lowering outlives the program. With `only`, the program serves frames
 * of that geometry alone, and takes half as long to build. */
struct program *program_create(const struct device *device, const struct plan *plan,
                               const struct geometry *only, struct error *error);
void program_destroy(struct program *program);

const struct plan *program_plan(const struct program *program);

/* What a program makes of a frame. */
struct outline {
    struct geometry geometry;
    struct annotations annotations;
    size_t bytes;
};

/* Fails if the chain cannot take a frame of this size. */
bool program_outline(const struct program *program, const struct geometry *geometry,
                     struct outline *outline, struct error *error);

/* Times the passes from `first` to `last`, on a lane that profiles. Start with the events NULL. */
struct pass_timer {
    size_t first, last;
    cl_event start, end;
};

/* Once the passes are done: their time, or zeros if they never ran. Releases the events. */
struct span pass_timer_take(struct pass_timer *watch);

/* Frames of one geometry in the device's memory. Their results will lie batch_pitch apart. */
struct batch {
    const struct geometry *geometry;
    cl_mem input, output;
    size_t count, pitch;
};

/* The bytes from one frame of this size to the next, where they are packed for a batch. */
static inline size_t batch_pitch(size_t size) {
    return round_up(size, 256);
}

/* Enqueues the passes. `watch` may be NULL. */
bool program_enqueue(struct program *program, struct device_queue *queue, struct batch batch,
                     struct pass_timer *watch, struct error *error);

/* Whether program_report reads the head of the findings. */
bool program_finds(const struct program *program);

/* Completes the notes of an outline. */
void program_report(const struct program *program, const union parameter *reductions,
                    struct annotations *annotations);
