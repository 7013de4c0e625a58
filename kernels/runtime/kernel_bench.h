/* A test rig: one frame that stays on the device, and programs run on it while the caller waits.
 * One thread at a time may call. */
#pragma once

#include "kernels/runtime/program.h"

struct kernel_bench {
    struct device_queue queue;
    struct geometry geometry;
    cl_kernel hold;
};

/* Clear the rig afterwards, whatever this returns. */
bool kernel_bench_init(struct kernel_bench *bench, const struct device *device,
                       const struct geometry *geometry, const void *pixels, struct error *error);
void kernel_bench_clear(struct kernel_bench *bench);

/* Runs the program once, and returns its result, which the caller frees. Fails if it writes past
 * it. */
void *kernel_bench_run(struct kernel_bench *bench, struct program *program, struct outline *outline,
                       struct error *error);

/* The median, over warm runs for about `budget_ns`, of the time from the start of the first kernel
 * to the end of the last. `passes_ns` is NULL, or gets the same for each pass. */
bool kernel_bench_time(struct kernel_bench *bench, struct program *program, double budget_ns,
                       double *total_ns, double *passes_ns, struct error *error);

/* Sorts the values. */
double median_of(double *values, size_t count);
