/* Runs and times programs on one frame that stays on the device, while the caller waits. The tuner,
 * the self-test and the tests use it. One thread at a time may call. */
#pragma once

#include "kernels/runtime/instance_run.h"

struct kernel_bench {
    struct device_queue queue;
    struct geometry geometry;
    cl_mem frame;
    cl_kernel busy; /* see busy.cl */
};

/* Clear the bench afterwards, whatever this returns. */
bool kernel_bench_init(struct kernel_bench *bench, const struct device *device,
                       const struct geometry *geometry, const void *pixels, struct error *error);
void kernel_bench_clear(struct kernel_bench *bench);

/* Runs the program until it gives a result, and returns the result's value, which the caller frees.
 * Fails if a kernel writes past the result. */
void *kernel_bench_run(struct kernel_bench *bench, struct program *program,
                       struct frame_result *result, struct error *error);

/* The median, over warm runs for about `budget_ns`, of the time from the start of the first kernel
 * to the end of the last. `passes_ns` is NULL, or gets the same for each pass. */
bool kernel_bench_time(struct kernel_bench *bench, struct program *program, double budget_ns,
                       double *total_ns, double *passes_ns, struct error *error);

/* Sorts the values. */
double median_of(double *values, size_t count);
