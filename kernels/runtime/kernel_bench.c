#include "kernels/runtime/kernel_bench.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/runtime/compiler.h"

enum { LAUNCHES_A_HOLD = 64 }; /* as many as the host enqueues while the device is held */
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
    struct slot frame = {(void *)pixels, geometry_bytes(geometry)};
    *bench = (struct kernel_bench){.geometry = *geometry};
    if (!device_queue_init(&bench->queue, device, true, error))
        return false;
    cl_mem input = device_queue_buffer(&bench->queue, QUEUE_INPUT, frame.size, error);
    return fill(bench, input, frame.size + SLACK_BYTES, error) &&
           device_queue_upload(&bench->queue, &frame, input, frame.size, NULL, error) &&
           finish(bench, error);
}

void kernel_bench_clear(struct kernel_bench *bench) {
    if (bench->hold)
        clReleaseKernel(bench->hold);
    device_queue_clear(&bench->queue);
}

static cl_mem output_for(struct kernel_bench *bench, const struct program *program,
                         struct outline *outline, struct error *error) {
    return program_outline(program, &bench->geometry, outline, error)
               ? device_queue_buffer(&bench->queue, QUEUE_OUTPUT, outline->bytes, error)
               : NULL;
}

static bool enqueue(struct kernel_bench *bench, struct program *program, cl_mem output,
                    struct pass_timer *watch, struct error *error) {
    struct batch frame = {&bench->geometry, bench->queue.buffers[QUEUE_INPUT], output, 1};
    return program_enqueue(program, &bench->queue, frame, watch, error);
}

void *kernel_bench_run(struct kernel_bench *bench, struct program *program, struct outline *outline,
                       struct error *error) {
    struct device_queue *queue = &bench->queue;
    cl_mem output = output_for(bench, program, outline, error);
    if (!output)
        return NULL;
    size_t size = outline->bytes + GUARD_BYTES;
    unsigned char *result = malloc(size);
    union parameter reductions[REDUCTIONS_HEAD];
    bool ok = (result || FAIL(error, "there is no memory for the result; use a smaller frame")) &&
              fill(bench, output, size, error) && enqueue(bench, program, output, NULL, error) &&
              device_queue_download(queue, queue->reductions, reductions, sizeof reductions, NULL,
                                    error) &&
              device_queue_download(queue, output, result, size, NULL, error);
    ok = finish(bench, error) && ok;
    for (size_t i = outline->bytes; ok && i < size; i++)
        ok = result[i] == GUARD ||
             FAIL(error, "a kernel wrote %zu bytes past its result", i + 1 - outline->bytes);
    if (!ok) {
        free(result);
        return NULL;
    }
    program_report(program, reductions, &outline->annotations);
    return result;
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median_of(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare);
    return values[count / 2];
}

static bool hold(struct kernel_bench *bench, cl_mem cell, struct error *error) {
    const struct device *device = bench->queue.device;
    if (device->target.cpu)
        return true;
    if (!bench->hold &&
        !(bench->hold = compiler_build(device->compiler, source_file("runtime/busy.cl"), error)))
        return false;
    size_t one = 1;
    clSetKernelArg(bench->hold, 0, sizeof cell, &cell);
    return opencl_check(clEnqueueNDRangeKernel(bench->queue.commands, bench->hold, 1, NULL, &one,
                                               &one, 0, NULL, NULL),
                        "launch a kernel", error);
}

/* Times the passes from `first` to `last`. */
static bool time_rounds(struct kernel_bench *bench, struct program *program, size_t first,
                        size_t last, size_t rounds, double *median_ns, struct error *error) {
    struct outline outline;
    cl_mem output = output_for(bench, program, &outline, error);
    struct pass_timer watches[ROUNDS_MAX];
    double times[ROUNDS_MAX];
    bool ok = output;
    size_t held = divide_up(LAUNCHES_A_HOLD, program_plan(program)->count);
    for (size_t i = 0; i < rounds; i++) {
        ok = ok && (i % held || (finish(bench, error) && hold(bench, output, error)));
        watches[i] = (struct pass_timer){first, last};
        ok = ok && enqueue(bench, program, output, &watches[i], error);
    }
    ok = finish(bench, error) && ok;
    for (size_t i = 0; i < rounds; i++)
        times[i] = span_ns(pass_timer_take(&watches[i]));
    *median_ns = median_of(times, rounds);
    return ok;
}

bool kernel_bench_time(struct kernel_bench *bench, struct program *program, double budget_ns,
                       double *total_ns, double *passes_ns, struct error *error) {
    size_t count = program_plan(program)->count;
    if (!time_rounds(bench, program, 0, count - 1, 3, total_ns, error))
        return false;
    double fitting = budget_ns / (*total_ns + 1);
    size_t rounds = fitting < ROUNDS_MIN   ? ROUNDS_MIN
                    : fitting > ROUNDS_MAX ? ROUNDS_MAX
                                           : (size_t)fitting;
    bool ok = time_rounds(bench, program, 0, count - 1, rounds, total_ns, error);
    for (size_t i = 0; ok && passes_ns && i < count; i++)
        ok = time_rounds(bench, program, i, i, rounds, &passes_ns[i], error);
    return ok;
}
