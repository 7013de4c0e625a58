#include "daemon/compute/program.h"

#include <stdlib.h>

#include "daemon/compute/compiler.h"

struct routine {
    cl_kernel kernels[2]; /* for any rows, and for aligned ones */
    cl_mem images[2];
};

struct program {
    const struct device *device;
    struct plan plan;
    struct routine routines[]; /* one a pass */
};

struct operands {
    cl_mem input, output, scratch;
};

static bool launch(const struct routine *routine, struct lane *lane,
                   const struct dispatch *dispatch, const struct operands *operands,
                   cl_event *event, struct error *error) {
    /* As KERNEL_PARAMETERS has them. */
    const cl_mem *buffers[] = {&operands->input,   &operands->output,  NULL,
                               &lane->findings,    &operands->scratch, &routine->images[0],
                               &routine->images[1]};
    cl_kernel kernel = routine->kernels[dispatch->aligned];
    cl_int status = CL_SUCCESS;
    for (cl_uint i = 0; i < COUNT(buffers) && status == CL_SUCCESS; i++)
        status = buffers[i] ? clSetKernelArg(kernel, i, sizeof(cl_mem), buffers[i])
                            : clSetKernelArg(kernel, i, sizeof dispatch->launch, &dispatch->launch);
    if (status == CL_SUCCESS)
        status = clEnqueueNDRangeKernel(lane->queue, kernel, 3, NULL, dispatch->global,
                                        dispatch->local, 0, NULL, event);
    return opencl_check(status, "launch a kernel", error);
}

static bool load_images(const struct pass *pass, struct routine *routine, struct lane *lane,
                        struct error *error) {
    cl_int status = CL_SUCCESS;
    for (size_t index = 0; index < pass->count; index++) {
        const struct step *step = &pass->steps[index];
        size_t size = step->image_pixels * sizeof(float);
        for (size_t i = 0; i < COUNT(step->images) && status == CL_SUCCESS; i++) {
            if (!step->images[i])
                continue;
            routine->images[i] = clCreateBuffer(lane->device->context, CL_MEM_READ_ONLY,
                                                size + SLACK_BYTES, NULL, &status);
            if (status == CL_SUCCESS)
                status = clEnqueueWriteBuffer(lane->queue, routine->images[i], CL_TRUE, 0, size,
                                              step->images[i], 0, NULL, NULL);
        }
    }
    return opencl_check(status, "upload a calibration", error);
}

/* Drivers finish compiling at the first launch, so this makes one, on a frame without pixels. */
static bool build_kernel(const struct pass *pass, bool aligned, struct routine *routine,
                         struct lane *lane, struct error *error) {
    char *source = pass_source(pass, aligned);
    routine->kernels[aligned] = compiler_build(lane->device->compiler, source, error);
    free(source);
    size_t x = (size_t)pass->tuning.group_x, y = (size_t)pass->tuning.group_y;
    struct dispatch empty = {.global = {x, y, 1}, .local = {x, y, 1}, .aligned = aligned};
    return routine->kernels[aligned] &&
           launch(routine, lane, &empty, &(struct operands){0}, NULL, error) &&
           opencl_check(clFinish(lane->queue), "run a kernel", error);
}

static bool build(struct program *program, const struct geometry *only, struct lane *lane,
                  struct error *error) {
    struct position position = only ? position_of(only) : (struct position){0};
    for (size_t i = 0; i < program->plan.count; i++) {
        const struct pass *pass = &program->plan.passes[i];
        struct routine *routine = &program->routines[i];
        struct dispatch dispatch = {0};
        if (!load_images(pass, routine, lane, error) ||
            (only && !pass_dispatch(pass, &program->device->target, &position, &dispatch, error)))
            return false;
        for (int aligned = 0; aligned <= pass->tuning.schedule->aligns; aligned++)
            if ((!only || aligned == dispatch.aligned) &&
                !build_kernel(pass, aligned, routine, lane, error))
                return false;
    }
    return true;
}

struct program *program_create(const struct device *device, const struct plan *plan,
                               const struct geometry *only, struct error *error) {
    struct program *program =
        must(calloc(1, sizeof *program + plan->count * sizeof *program->routines));
    program->device = device;
    for (size_t i = 0; i < plan->count; i++)
        plan_append(&program->plan, &plan->passes[i]);
    struct lane lane;
    bool built = lane_init(&lane, device, false, error) && build(program, only, &lane, error);
    lane_clear(&lane);
    if (built)
        return program;
    program_destroy(program);
    return NULL;
}

void program_destroy(struct program *program) {
    if (!program)
        return;
    for (size_t i = 0; i < 2 * program->plan.count; i++) {
        struct routine *routine = &program->routines[i / 2];
        if (routine->kernels[i % 2])
            clReleaseKernel(routine->kernels[i % 2]);
        if (routine->images[i % 2])
            clReleaseMemObject(routine->images[i % 2]);
    }
    plan_clear(&program->plan);
    free(program);
}

const struct plan *program_plan(const struct program *program) {
    return &program->plan;
}

static const struct step *reporting_step(const struct program *program) {
    const struct lowering *lowering = program->plan.passes->lowering;
    for (size_t i = lowering->count; i-- > 0;)
        if (lowering->steps[i].report)
            return &lowering->steps[i];
    return NULL;
}

bool program_outline(const struct program *program, const struct geometry *geometry,
                     struct outline *outline, struct error *error) {
    struct position position = position_of(geometry);
    struct dispatch dispatch = {0};
    for (size_t i = 0; i < program->plan.count; i++)
        if (!pass_dispatch(&program->plan.passes[i], &program->device->target, &position, &dispatch,
                           error))
            return false;
    *outline = (struct outline){
        {position.extent.width, position.extent.height, {program->plan.passes->lowering->pixel}},
        position.extent.notes,
        dispatch.output_bytes};
    return true;
}

/* Spreads a frame's launch over the batch, and returns the pitch of its results. */
static size_t widen(struct dispatch *dispatch, const struct batch *batch) {
    size_t pitch = batch_pitch(dispatch->output_bytes),
           scratch_pitch = batch_pitch(dispatch->scratch_bytes);
    dispatch->global[2] = batch->count;
    if (batch->count > 1) {
        dispatch->launch.input_pitch = (int)batch->pitch;
        dispatch->launch.output_pitch = (int)pitch;
        dispatch->launch.scratch_pitch = (int)scratch_pitch;
    }
    dispatch->output_bytes = batch->count * pitch;
    dispatch->scratch_bytes = batch->count * scratch_pitch;
    return pitch;
}

bool program_enqueue(struct program *program, struct lane *lane, struct batch batch,
                     struct stopwatch *watch, struct error *error) {
    struct position position = position_of(batch.geometry);
    enum lane_buffer spare = LANE_EVEN;
    for (size_t i = 0; i < program->plan.count; i++) {
        struct dispatch dispatch;
        if (!pass_dispatch(&program->plan.passes[i], &program->device->target, &position, &dispatch,
                           error))
            return false;
        size_t pitch = widen(&dispatch, &batch);
        struct operands operands = {batch.input, batch.output};
        if (dispatch.scratch_bytes &&
            !(operands.scratch = lane_buffer(lane, LANE_SCRATCH, dispatch.scratch_bytes, error)))
            return false;
        if (i + 1 < program->plan.count && !dispatch.keeps_frame) {
            batch.input = operands.output = lane_buffer(lane, spare, dispatch.output_bytes, error);
            batch.pitch = pitch;
            spare = spare == LANE_EVEN ? LANE_ODD : LANE_EVEN;
        }
        cl_event *event = watch && i == watch->last    ? &watch->end
                          : watch && i == watch->first ? &watch->start
                                                       : NULL;
        if (!batch.input ||
            !launch(&program->routines[i], lane, &dispatch, &operands, event, error))
            return false;
    }
    return true;
}

struct span stopwatch_take(struct stopwatch *watch) {
    struct span span = {0};
    if (watch->end) {
        span = span_of(watch->start ? watch->start : watch->end, watch->end);
        clReleaseEvent(watch->end);
    }
    if (watch->start)
        clReleaseEvent(watch->start);
    watch->start = watch->end = NULL;
    return span;
}

bool program_finds(const struct program *program) {
    const struct step *step = reporting_step(program);
    return step && step->finds;
}

void program_report(const struct program *program, const union parameter *findings,
                    struct notes *notes) {
    const struct step *step = reporting_step(program);
    if (step)
        step->report(step, findings, notes);
}
