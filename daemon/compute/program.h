/* A plan, built for a device and ready to launch. Creating one is slow, and any thread may do it;
 * after that one thread at a time may call. */
#pragma once

#include "daemon/compute/lane.h"
#include "kernels/plan.h"

struct program;

/* The plan is copied, and its lowering outlives the program. With `only`, the program serves frames of
 * that geometry alone, and takes half as long to build. */
struct program *program_create(const struct device *device, const struct plan *plan, const struct geometry *only, struct error *error);
void program_destroy(struct program *program);

const struct plan *program_plan(const struct program *program);

/* What a program makes of a frame. */
struct outline {
    struct geometry geometry;
    struct notes notes;
    size_t bytes;
    bool finds; /* the notes are not complete without the findings */
};

/* Fails if the chain cannot take a frame of this size. */
bool program_outline(const struct program *program, const struct geometry *geometry, struct outline *outline, struct error *error);

/* Enqueues the passes. `events` is NULL, or has room for one a pass. */
bool program_enqueue(struct program *program, struct lane *lane, const struct geometry *geometry, cl_mem input, cl_mem output, cl_event *events, struct error *error);

/* Completes the notes of an outline. */
void program_report(const struct program *program, const union parameter *findings, struct notes *notes);
