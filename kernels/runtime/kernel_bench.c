#include "kernels/runtime/kernel_bench.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/runtime/compiler.h"

enum { LAUNCHES_WHILE_BUSY = 64 }; /* as many as the host enqueues while busy.cl runs */
enum { GUARD_BYTES = 4096, GUARD = 0xA5, ROUNDS_MIN = 5, ROUNDS_MAX = 400 };

static bool fill(struct kernel_bench *bench, cl_mem buffer, size_t size, struct error *error) {
    const unsigned char guard = GUARD;
    return buffer && opencl_check(clEnqueueFillBuffer(bench->queue.commands, buffer, &guard, 1, 0,
                                                      size, 0, NULL, NULL),
                                  "fill a buffer", error);
}

static bool finish(struct kernel_bench *bench, struct error *error) {
    return opencl_check(clFinish(bench->queue.commands), "run the kernels", error);
}

bool kernel_bench_init(struct kernel_bench *bench, const struct device *device,
                       const struct geometry *geometry, const void *pixels, struct error *error) {
    struct host_buffer frame = {(void *)pixels, geometry_bytes(geometry)};
    *bench = (struct kernel_bench){.geometry = *geometry};
    return device_queue_init(&bench->queue, device, true, error) &&
           fill(bench, device_queue_buffer_for(&bench->queue, STORAGE_FRAMES, &frame, error),
                frame.size + SLACK_BYTES, error) &&
           (bench->frame = device_queue_upload(&bench->queue, &frame, frame.size, NULL, error)) &&
           finish(bench, error);
}

void kernel_bench_clear(struct kernel_bench *bench) {
    if (bench->busy)
        clReleaseKernel(bench->busy);
    device_queue_clear(&bench->queue);
}

static cl_mem output_for(struct kernel_bench *bench, const struct instance *instance,
                         struct error *error) {
    return device_queue_buffer(&bench->queue, STORAGE_RESULTS, 0, instance_bytes(instance, 1),
                               error);
}

static uint64_t period_of(const struct instance *instance) {
    return program_plan(instance->program)->passes->graph->period;
}

static bool launch(struct kernel_bench *bench, struct instance_run *run, cl_mem output,
                   struct pass_timer *timer, struct error *error) {
    return instance_run_launch(run, &bench->queue, &(struct batch){bench->frame}, output, timer,
                               error);
}

/* An average is timed on a frame that ends a group, which is the only one that runs every pass. */
static bool launch_timed(struct kernel_bench *bench, struct instance *instance, cl_mem output,
                         struct pass_timer *timer, struct error *error) {
    if (instance->state)
        instance->state->frames += period_of(instance) - 1;
    return launch(bench, &(struct instance_run){instance, NULL, 1}, output, timer, error);
}

/* Downloads the result with the guard bytes after it. */
static bool run_guarded(struct kernel_bench *bench, struct instance_run *run, struct error *error) {
    const struct instance *instance = run->instance;
    const struct host_buffer *host = run->results;
    cl_mem output = output_for(bench, instance, error);
    size_t size = host->size + GUARD_BYTES;
    bool ok = fill(bench, output, size, error);
    for (uint64_t i = 0; ok && i < period_of(instance); i++)
        ok = launch(bench, run, output, NULL, error);
    ok = ok && device_queue_download(&bench->queue, output, host->data, size, NULL, error);
    ok = finish(bench, error) && ok;
    size_t written = instance_written_bytes(instance);
    for (size_t i = written; ok && i < size; i++)
        ok = ((const unsigned char *)host->data)[i] == GUARD ||
             FAIL(error, "a kernel wrote %zu bytes past its result", i + 1 - written);
    return ok;
}

void *kernel_bench_run(struct kernel_bench *bench, struct program *program,
                       struct frame_result *result, struct error *error) {
    struct instance *instance = instance_create(program, &bench->geometry, NULL, error);
    if (!instance)
        return NULL;
    size_t size = instance_bytes(instance, 1);
    struct host_buffer host = {malloc(size + GUARD_BYTES), size};
    struct instance_run run = {instance, &host, 1};
    if ((host.data || FAIL(error, "there is no memory for the result; use a smaller frame")) &&
        run_guarded(bench, &run, error) && instance_run_finish(&run, error)) {
        *result = instance_run_result(&run, 0, 0);
        memmove(host.data, (char *)host.data + result->offset, result->bytes);
    } else {
        free(host.data);
        host.data = NULL;
    }
    instance_release(instance);
    return host.data;
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median_of(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare);
    return values[count / 2];
}

static bool keep_busy(struct kernel_bench *bench, cl_mem cell, struct error *error) {
    const struct device *device = bench->queue.device;
    if (device->target.cpu)
        return true;
    if (!bench->busy &&
        !(bench->busy = compiler_build(device->compiler, source_file("runtime/busy.cl"),
                                       (struct kernel_shape){0}, error)))
        return false;
    size_t one = 1;
    clSetKernelArg(bench->busy, 0, sizeof cell, &cell);
    return opencl_check(clEnqueueNDRangeKernel(bench->queue.commands, bench->busy, 1, NULL, &one,
                                               &one, 0, NULL, NULL),
                        "launch a kernel", error);
}

/* Times the passes from `first` to `last`. */
static bool time_rounds(struct kernel_bench *bench, struct instance *instance, size_t first,
                        size_t last, size_t rounds, double *median_ns, struct error *error) {
    cl_mem output = output_for(bench, instance, error);
    struct pass_timer timers[ROUNDS_MAX];
    double times[ROUNDS_MAX];
    bool ok = output;
    size_t queued = divide_up(LAUNCHES_WHILE_BUSY, program_plan(instance_program(instance))->count);
    for (size_t i = 0; i < rounds; i++) {
        ok = ok && (i % queued || (finish(bench, error) && keep_busy(bench, output, error)));
        timers[i] = (struct pass_timer){first, last};
        ok = ok && launch_timed(bench, instance, output, &timers[i], error);
    }
    ok = finish(bench, error) && ok;
    for (size_t i = 0; i < rounds; i++)
        times[i] = span_ns(pass_timer_take(&timers[i]));
    *median_ns = median_of(times, rounds);
    return ok;
}

bool kernel_bench_time(struct kernel_bench *bench, struct program *program, double budget_ns,
                       double *total_ns, double *passes_ns, struct error *error) {
    size_t count = program_plan(program)->count;
    struct instance *instance = instance_create(program, &bench->geometry, NULL, error);
    bool ok = instance && time_rounds(bench, instance, 0, count - 1, 3, total_ns, error);
    size_t rounds =
        ok ? (size_t)fmin(fmax(budget_ns / (*total_ns + 1), ROUNDS_MIN), ROUNDS_MAX) : 0;
    ok = ok && time_rounds(bench, instance, 0, count - 1, rounds, total_ns, error);
    for (size_t i = 0; ok && passes_ns && i < count; i++)
        ok = time_rounds(bench, instance, i, i, rounds, &passes_ns[i], error);
    instance_release(instance);
    return ok;
}
