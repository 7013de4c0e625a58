/* A test rig: one frame that stays on the device, and programs run on it while the caller waits.
 * One thread at a time may call. */
#pragma once

#include "daemon/compute/program.h"

struct rig {
    struct lane lane;
    struct geometry geometry;
    cl_kernel hold;
};

/* Clear the rig afterwards, whatever this returns. */
bool rig_init(struct rig *rig, const struct device *device, const struct geometry *geometry,
              const void *pixels, struct error *error);
void rig_clear(struct rig *rig);

/* Runs the program once, and returns its result, which the caller frees. Fails if it writes past
 * it. */
void *rig_run(struct rig *rig, struct program *program, struct outline *outline,
              struct error *error);

/* The median, over warm runs for about `budget_ns`, of the time from the start of the first kernel
 * to the end of the last. `passes_ns` is NULL, or gets the same for each pass. */
bool rig_time(struct rig *rig, struct program *program, double budget_ns, double *total_ns,
              double *passes_ns, struct error *error);

/* Sorts the values. */
double median_of(double *values, size_t count);
