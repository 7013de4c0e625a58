#include "kernels/runtime/program.h"

#include <stdlib.h>

#include "kernels/runtime/compiler.h"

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

static bool launch(const struct routine *routine, struct device_queue *queue,
                   const struct dispatch *dispatch, const struct operands *operands,
                   cl_event *event, struct error *error) {
    /* As KERNEL_PARAMETERS has them. */
    const cl_mem *buffers[] = {&operands->input,   &operands->output,  NULL,
                               &queue->reductions, &operands->scratch, &routine->images[0],
                               &routine->images[1]};
    cl_kernel kernel = routine->kernels[dispatch->aligned];
    cl_int status = CL_SUCCESS;
    for (cl_uint i = 0; i < COUNT(buffers) && status == CL_SUCCESS; i++)
        status = buffers[i] ? clSetKernelArg(kernel, i, sizeof(cl_mem), buffers[i])
                            : clSetKernelArg(kernel, i, sizeof dispatch->launch, &dispatch->launch);
    if (status == CL_SUCCESS)
        status = clEnqueueNDRangeKernel(queue->commands, kernel, 3, NULL, dispatch->global,
                                        dispatch->local, 0, NULL, event);
    return opencl_check(status, "launch a kernel", error);
}

static bool load_images(const struct pass *pass, struct routine *routine,
                        struct device_queue *queue, struct error *error) {
    cl_int status = CL_SUCCESS;
    for (size_t index = 0; index < pass->count; index++) {
        const struct step *step = &pass->steps[index];
        size_t size = step->image_pixels * sizeof(float);
        for (size_t i = 0; i < COUNT(step->images) && status == CL_SUCCESS; i++) {
            if (!step->images[i])
                continue;
            routine->images[i] = clCreateBuffer(queue->device->context, CL_MEM_READ_ONLY,
                                                size + SLACK_BYTES, NULL, &status);
            if (status == CL_SUCCESS)
                status = clEnqueueWriteBuffer(queue->commands, routine->images[i], CL_TRUE, 0, size,
                                              step->images[i], 0, NULL, NULL);
        }
    }
    return opencl_check(status, "upload a calibration", error);
}

/* Drivers finish compiling at the first launch, so this makes one, on a frame without pixels. */
static bool build_kernel(const struct pass *pass, bool aligned, struct routine *routine,
                         struct device_queue *queue, struct error *error) {
    char *source = pass_source(pass, aligned);
    routine->kernels[aligned] = compiler_build(queue->device->compiler, source, error);
    free(source);
    size_t x = (size_t)pass->tuning.group_x, y = (size_t)pass->tuning.group_y;
    struct dispatch empty = {.global = {x, y, 1}, .local = {x, y, 1}, .aligned = aligned};
    return routine->kernels[aligned] &&
           launch(routine, queue, &empty, &(struct operands){0}, NULL, error) &&
           opencl_check(clFinish(queue->commands), "run a kernel", error);
}

static bool build(struct program *program, const struct geometry *only, struct device_queue *queue,
                  struct error *error) {
    struct position position = only ? position_of(only) : (struct position){0};
    for (size_t i = 0; i < program->plan.count; i++) {
        const struct pass *pass = &program->plan.passes[i];
        struct routine *routine = &program->routines[i];
        struct dispatch dispatch = {0};
        if (!load_images(pass, routine, queue, error) ||
            (only && !pass_dispatch(pass, &program->device->target, &position, &dispatch, error)))
            return false;
        for (int aligned = 0; aligned <= pass->tuning.schedule->aligns; aligned++)
            if ((!only || aligned == dispatch.aligned) &&
                !build_kernel(pass, aligned, routine, queue, error))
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
    struct device_queue queue;
    bool built =
        device_queue_init(&queue, device, false, error) && build(program, only, &queue, error);
    device_queue_clear(&queue);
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
    const struct graph *graph = program->plan.passes->graph;
    for (size_t i = graph->count; i-- > 0;)
        if (graph->steps[i].report)
            return &graph->steps[i];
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
        {position.extent.width, position.extent.height, {program->plan.passes->graph->pixel}},
        position.extent.annotations,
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

bool program_enqueue(struct program *program, struct device_queue *queue, struct batch batch,
                     struct pass_timer *watch, struct error *error) {
    struct position position = position_of(batch.geometry);
    enum queue_buffer spare = QUEUE_EVEN;
    for (size_t i = 0; i < program->plan.count; i++) {
        struct dispatch dispatch;
        if (!pass_dispatch(&program->plan.passes[i], &program->device->target, &position, &dispatch,
                           error))
            return false;
        size_t pitch = widen(&dispatch, &batch);
        struct operands operands = {batch.input, batch.output};
        if (dispatch.scratch_bytes && !(operands.scratch = device_queue_buffer(
                                            queue, QUEUE_SCRATCH, dispatch.scratch_bytes, error)))
            return false;
        if (i + 1 < program->plan.count && !dispatch.keeps_frame) {
            batch.input = operands.output =
                device_queue_buffer(queue, spare, dispatch.output_bytes, error);
            batch.pitch = pitch;
            spare = spare == QUEUE_EVEN ? QUEUE_ODD : QUEUE_EVEN;
        }
        cl_event *event = watch && i == watch->last    ? &watch->end
                          : watch && i == watch->first ? &watch->start
                                                       : NULL;
        if (!batch.input ||
            !launch(&program->routines[i], queue, &dispatch, &operands, event, error))
            return false;
    }
    return true;
}

struct span pass_timer_take(struct pass_timer *watch) {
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

void program_report(const struct program *program, const union parameter *reductions,
                    struct annotations *annotations) {
    const struct step *step = reporting_step(program);
    if (step)
        step->report(step, reductions, annotations);
}
