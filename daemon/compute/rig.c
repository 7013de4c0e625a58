#include "daemon/compute/rig.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/compute/compiler.h"

enum { LAUNCHES_A_HOLD = 64 }; /* as many as the host enqueues while the device is held */
enum { GUARD_BYTES = 4096, GUARD = 0xA5, ROUNDS_MIN = 5, ROUNDS_MAX = 400 };

static bool fill(struct rig *rig, cl_mem buffer, size_t size, struct error *error) {
    const unsigned char guard = GUARD;
    return buffer && opencl_check(clEnqueueFillBuffer(rig->lane.queue, buffer, &guard, 1, 0, size,
                                                      0, NULL, NULL),
                                  "fill a buffer", error);
}

static bool finish(struct rig *rig, struct error *error) {
    return opencl_check(clFinish(rig->lane.queue), "run the kernels", error);
}

bool rig_init(struct rig *rig, const struct device *device, const struct geometry *geometry,
              const void *pixels, struct error *error) {
    struct slot frame = {(void *)pixels, geometry_bytes(geometry)};
    *rig = (struct rig){.geometry = *geometry};
    if (!lane_init(&rig->lane, device, true, error))
        return false;
    cl_mem input = lane_buffer(&rig->lane, LANE_INPUT, frame.size, error);
    return fill(rig, input, frame.size + SLACK_BYTES, error) &&
           lane_upload(&rig->lane, &frame, input, frame.size, NULL, error) && finish(rig, error);
}

void rig_clear(struct rig *rig) {
    if (rig->hold)
        clReleaseKernel(rig->hold);
    lane_clear(&rig->lane);
}

static cl_mem output_for(struct rig *rig, const struct program *program, struct outline *outline,
                         struct error *error) {
    return program_outline(program, &rig->geometry, outline, error)
               ? lane_buffer(&rig->lane, LANE_OUTPUT, outline->bytes, error)
               : NULL;
}

static bool enqueue(struct rig *rig, struct program *program, cl_mem output,
                    struct stopwatch *watch, struct error *error) {
    struct batch frame = {&rig->geometry, rig->lane.buffers[LANE_INPUT], output, 1};
    return program_enqueue(program, &rig->lane, frame, watch, error);
}

void *rig_run(struct rig *rig, struct program *program, struct outline *outline,
              struct error *error) {
    struct lane *lane = &rig->lane;
    cl_mem output = output_for(rig, program, outline, error);
    if (!output)
        return NULL;
    size_t size = outline->bytes + GUARD_BYTES;
    unsigned char *result = malloc(size);
    union parameter findings[FINDINGS_HEAD];
    bool ok = (result || FAIL(error, "there is no memory for the result; use a smaller frame")) &&
              fill(rig, output, size, error) && enqueue(rig, program, output, NULL, error) &&
              lane_download(lane, lane->findings, findings, sizeof findings, NULL, error) &&
              lane_download(lane, output, result, size, NULL, error);
    ok = finish(rig, error) && ok;
    for (size_t i = outline->bytes; ok && i < size; i++)
        ok = result[i] == GUARD ||
             FAIL(error, "a kernel wrote %zu bytes past its result", i + 1 - outline->bytes);
    if (!ok) {
        free(result);
        return NULL;
    }
    program_report(program, findings, &outline->notes);
    return result;
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median_of(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare);
    return values[count / 2];
}

static bool hold(struct rig *rig, cl_mem cell, struct error *error) {
    const struct device *device = rig->lane.device;
    if (device->target.cpu)
        return true;
    if (!rig->hold &&
        !(rig->hold = compiler_build(device->compiler, source_file("hold.cl"), error)))
        return false;
    size_t one = 1;
    clSetKernelArg(rig->hold, 0, sizeof cell, &cell);
    return opencl_check(
        clEnqueueNDRangeKernel(rig->lane.queue, rig->hold, 1, NULL, &one, &one, 0, NULL, NULL),
        "launch a kernel", error);
}

/* Times the passes from `first` to `last`. */
static bool time_rounds(struct rig *rig, struct program *program, size_t first, size_t last,
                        size_t rounds, double *median_ns, struct error *error) {
    struct outline outline;
    cl_mem output = output_for(rig, program, &outline, error);
    struct stopwatch watches[ROUNDS_MAX];
    double times[ROUNDS_MAX];
    bool ok = output;
    size_t held = divide_up(LAUNCHES_A_HOLD, program_plan(program)->count);
    for (size_t i = 0; i < rounds; i++) {
        ok = ok && (i % held || (finish(rig, error) && hold(rig, output, error)));
        watches[i] = (struct stopwatch){first, last};
        ok = ok && enqueue(rig, program, output, &watches[i], error);
    }
    ok = finish(rig, error) && ok;
    for (size_t i = 0; i < rounds; i++)
        times[i] = span_ns(stopwatch_take(&watches[i]));
    *median_ns = median_of(times, rounds);
    return ok;
}

bool rig_time(struct rig *rig, struct program *program, double budget_ns, double *total_ns,
              double *passes_ns, struct error *error) {
    size_t count = program_plan(program)->count;
    if (!time_rounds(rig, program, 0, count - 1, 3, total_ns, error))
        return false;
    double fitting = budget_ns / (*total_ns + 1);
    size_t rounds = fitting < ROUNDS_MIN   ? ROUNDS_MIN
                    : fitting > ROUNDS_MAX ? ROUNDS_MAX
                                           : (size_t)fitting;
    bool ok = time_rounds(rig, program, 0, count - 1, rounds, total_ns, error);
    for (size_t i = 0; ok && passes_ns && i < count; i++)
        ok = time_rounds(rig, program, i, i, rounds, &passes_ns[i], error);
    return ok;
}
