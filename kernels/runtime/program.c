#include "kernels/runtime/program.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/runtime/compiler.h"
#include "kernels/runtime/tuner.h"

struct compiled_kernel {
    cl_kernel kernel;
    char *source;
};

struct program {
    atomic_size_t users;
    const struct device *device;
    struct plan plan;
    struct compiled_kernel (*kernels)[2]; /* for each pass: for any rows, and for aligned ones */
    cl_mem *constants;                    /* for each buffer of the graph; NULL for other kinds */
    struct kernel_orders orders; /* until it is finished: the kernels that it does not share */

    /* program_create leaves these empty. */
    struct chain *chain;
    struct graph graph;
    char *tuning_key;
    bool is_tuned;
};

/* What building needs. The queue is made only if something has to be uploaded. */
struct builder {
    struct program *program;
    const struct program *previous;
    struct device_queue queue;
    struct error *error;
};

bool program_launch(const struct program *program, size_t pass, cl_command_queue commands,
                    const struct dispatch *dispatch, const cl_mem *buffers, cl_event after,
                    cl_event *event, struct error *error) {
    cl_kernel kernel = program->kernels[pass][dispatch->aligned].kernel;
    cl_int status = clSetKernelArg(kernel, 0, sizeof dispatch->launch, &dispatch->launch);
    for (cl_uint i = 0; i < dispatch->argument_count && status == CL_SUCCESS; i++)
        status = clSetKernelArg(kernel, 1 + i, sizeof(cl_mem), &buffers[i]);
    if (status == CL_SUCCESS)
        status =
            clEnqueueNDRangeKernel(commands, kernel, 3, NULL, dispatch->global, dispatch->local,
                                   after ? 1 : 0, after ? &after : NULL, event);
    return opencl_check(status, "launch a kernel", error);
}

static bool open_queue(struct builder *builder) {
    return builder->queue.commands ||
           device_queue_init(&builder->queue, builder->program->device, false, builder->error);
}

/* Constants */

static cl_mem find_constant(const struct program *program, const struct graph_buffer *wanted) {
    for (size_t i = 0; program && wanted->sources[0] && i < program->graph.buffer_count; i++) {
        const struct graph_buffer *buffer = &program->graph.buffers[i];
        if (buffer->fill == wanted->fill && buffer->sources[0] == wanted->sources[0] &&
            buffer->sources[1] == wanted->sources[1])
            return program->constants[i];
    }
    return NULL;
}

static bool make_constant(struct builder *builder, const struct graph_buffer *buffer,
                          cl_mem *constant) {
    cl_mem same = find_constant(builder->previous, buffer);
    if (same && clRetainMemObject(same) == CL_SUCCESS) {
        *constant = same;
        return true;
    }
    if (!open_queue(builder))
        return false;
    void *data = malloc(buffer->bytes);
    if (!data)
        return FAIL(builder->error, "there is no memory for the %s of the chain", buffer->name);
    buffer->fill(buffer, data);
    cl_int status = CL_SUCCESS;
    *constant = clCreateBuffer(builder->program->device->context, CL_MEM_READ_ONLY,
                               buffer->bytes + SLACK_BYTES, NULL, &status);
    if (status == CL_SUCCESS)
        status = clEnqueueWriteBuffer(builder->queue.commands, *constant, CL_TRUE, 0, buffer->bytes,
                                      data, 0, NULL, NULL);
    /* A blocking write may return before other queues can see the data. */
    if (status == CL_SUCCESS)
        status = clFinish(builder->queue.commands);
    free(data);
    return opencl_check(status, "upload a calibration", builder->error);
}

/* Kernels */

static cl_kernel find_kernel(const struct program *program, const char *source) {
    for (size_t i = 0; program && i < 2 * program->plan.count; i++) {
        const struct compiled_kernel *compiled = &program->kernels[i / 2][i % 2];
        if (compiled->source && strcmp(compiled->source, source) == 0)
            return compiled->kernel;
    }
    return NULL;
}

static void order_kernel(struct builder *builder, size_t index, bool aligned) {
    struct program *program = builder->program;
    const struct pass *pass = &program->plan.passes[index];
    struct compiled_kernel *compiled = &program->kernels[index][aligned];
    compiled->source = must(pass_source(pass, aligned));
    cl_kernel same = find_kernel(builder->previous, compiled->source);
    if (same && clRetainKernel(same) == CL_SUCCESS)
        compiled->kernel = same;
    else
        kernel_orders_add(&program->orders, compiled->source, kernel_shape_of(pass));
}

struct kernel_orders *program_orders(struct program *program) {
    return &program->orders;
}

bool program_finish(struct program *program, struct error *error) {
    bool ok = compiler_finish(program->device->compiler, &program->orders, error);
    for (size_t i = 0; ok && i < 2 * program->plan.count; i++) {
        struct compiled_kernel *compiled = &program->kernels[i / 2][i % 2];
        if (!compiled->source || compiled->kernel)
            continue;
        cl_kernel kernel = kernel_orders_find(&program->orders, compiled->source)->kernel;
        ok = opencl_check(clRetainKernel(kernel), "share a kernel", error);
        compiled->kernel = ok ? kernel : NULL;
    }
    kernel_orders_clear(&program->orders);
    return ok;
}

static bool compile_and_finish(struct program *program, struct error *error) {
    const struct device *device = program->device;
    return (!device->external_compiler || !kernel_orders_count_open(&program->orders) ||
            device->external_compiler(device, &program->orders, error)) &&
           program_finish(program, error);
}

/* Programs */

static struct program *allocate(const struct device *device) {
    struct program *program = must(malloc(sizeof *program));
    *program = (struct program){1, device};
    return program;
}

/* Makes what the plan needs, as far as that takes no compiling. With `only`, it orders just the
 * kernels that those launches use. */
static bool make_parts(struct program *program, const struct graph *graph,
                       const struct program *previous, const struct dispatch_list *only,
                       struct error *error) {
    const struct plan *plan = &program->plan;
    program->kernels = must(calloc(plan->count, sizeof *program->kernels));
    program->constants = must(calloc(graph->buffer_count + 1, sizeof(cl_mem)));
    struct builder builder = {program, previous, .error = error};
    bool ok = true;
    for (size_t i = 0; ok && i < graph->buffer_count; i++)
        ok = graph->buffers[i].kind != BUFFER_CONSTANT ||
             make_constant(&builder, &graph->buffers[i], &program->constants[i]);
    for (size_t i = 0; i < plan->count; i++)
        for (int aligned = 0; ok && aligned <= pass_has_aligned_kernel(&plan->passes[i]); aligned++)
            if (!only || aligned == only->passes[i].aligned)
                order_kernel(&builder, i, aligned);
    device_queue_clear(&builder.queue);
    return ok && compiler_load(program->device->compiler, &program->orders, error);
}

static void choose_plan(struct program *program, const struct program *previous) {
    program->tuning_key = tuner_key(program->device, &program->graph);
    if (!previous || strcmp(previous->tuning_key, program->tuning_key) != 0) {
        program->is_tuned = tuner_recall(program->device, &program->graph, &program->plan);
        return;
    }
    program->is_tuned = previous->is_tuned;
    for (size_t i = 0; i < previous->plan.count; i++) {
        const struct pass *model = &previous->plan.passes[i];
        struct pass pass = pass_of(&program->graph, plan_steps(&program->plan), model->count);
        pass.tuning = model->tuning;
        plan_append(&program->plan, &pass);
    }
}

struct program *program_begin(const struct device *device, struct chain *chain,
                              const struct encoding *encoding, const struct program *previous,
                              struct error *error) {
    struct program *program = allocate(device);
    program->chain = chain_share(chain);
    if (chain_make_graph(chain, encoding, device->target.cpu, &program->graph, error)) {
        choose_plan(program, previous);
        if (make_parts(program, &program->graph, previous, NULL, error))
            return program;
    }
    program_release(program);
    return NULL;
}

struct program *program_build(const struct device *device, struct chain *chain,
                              const struct encoding *encoding, const struct program *previous,
                              struct error *error) {
    struct program *program = program_begin(device, chain, encoding, previous, error);
    if (program && compile_and_finish(program, error))
        return program;
    program_release(program);
    return NULL;
}

struct program *program_create(const struct device *device, const struct plan *plan,
                               const struct geometry *geometry, struct error *error) {
    struct program *program = allocate(device);
    plan_append(&program->plan, plan->passes); /* shows clang-tidy that a plan has a pass */
    for (size_t i = 1; i < plan->count; i++)
        plan_append(&program->plan, &plan->passes[i]);
    struct dispatch_list only;
    bool ok = dispatch_list_init(&only, plan, &device->target, geometry, error) &&
              make_parts(program, plan->passes->graph, NULL, &only, error) &&
              compile_and_finish(program, error);
    dispatch_list_clear(&only);
    if (ok)
        return program;
    program_release(program);
    return NULL;
}

struct program *program_share(struct program *program) {
    program->users++;
    return program;
}

void program_release(struct program *program) {
    if (!program || --program->users)
        return;
    for (size_t i = 0; program->kernels && i < 2 * program->plan.count; i++) {
        struct compiled_kernel *compiled = &program->kernels[i / 2][i % 2];
        if (compiled->kernel)
            clReleaseKernel(compiled->kernel);
        free(compiled->source);
    }
    for (size_t i = 0; program->constants && i < program->plan.passes->graph->buffer_count; i++)
        if (program->constants[i])
            clReleaseMemObject(program->constants[i]);
    kernel_orders_clear(&program->orders);
    free(program->kernels);
    free(program->constants);
    free(program->tuning_key);
    plan_clear(&program->plan);
    graph_clear(&program->graph);
    chain_release(program->chain);
    free(program);
}

const struct device *program_device(const struct program *program) {
    return program->device;
}

const struct chain *program_chain(const struct program *program) {
    return program->chain;
}

const struct plan *program_plan(const struct program *program) {
    return &program->plan;
}

cl_mem program_constant(const struct program *program, size_t buffer) {
    return program->constants[buffer];
}

bool program_is_tuned(const struct program *program) {
    return program->is_tuned;
}
