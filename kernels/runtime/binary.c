#include "kernels/runtime/binary.h"

#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/graph/user_stage.h"

/* Warnings are off, except with a user's stage: -w would also silence those that user_stage.cl
 * turns into errors. */
static cl_int build(const struct device *device, const char *source, cl_program program) {
    char *options =
        text_format("%s%s", device->build_options, user_stage_is_in(source) ? "" : " -w");
    cl_int status = clBuildProgram(program, 1, &device->id, options, NULL, NULL);
    free(options);
    return status;
}

/* Reports the first error in the build log. Later errors usually follow from the first. */
static void explain_failure(const struct device *device, const char *source, cl_program program,
                            struct error *error) {
    size_t size = 0;
    clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = must(calloc(size + 1, 1)), *rest = log;
    clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    const char *mark = strcasestr(log, "error:") ? "error:" : "error";
    const char *line = strsep(&rest, "\n");
    while (rest && !strcasestr(line, mark))
        line = strsep(&rest, "\n");
    regex_t pattern;
    regmatch_t found[2];
    must(regcomp(&pattern, ":([0-9]+):[0-9]+( <[^>]*>)?: (error: )?", REG_EXTENDED) ? NULL : log);
    if (regexec(&pattern, line, COUNT(found), found, 0) == 0) {
        error_set(error, "%s", line + found[0].rm_eo);
        user_stage_locate_error(source, strtol(line + found[1].rm_so, NULL, 10), error);
    } else {
        error_set(error, "%s", *line ? line : *log ? log : "the driver gives no reason");
    }
    error_prefix(error, "the kernel does not compile");
    regfree(&pattern);
    free(log);
}

cl_program binary_compile(const struct device *device, const struct kernel_order *order,
                          struct error *error) {
    const char *source = order->source;
    cl_int status = CL_SUCCESS;
    cl_program program = clCreateProgramWithSource(device->context, 1, &source, NULL, &status);
    if (!opencl_check(status, "make a program", error))
        return NULL;
    if (build(device, source, program) == CL_SUCCESS)
        return program;
    explain_failure(device, source, program, error);
    clReleaseProgram(program);
    return NULL;
}

cl_program binary_load(const struct device *device, const struct kernel_order *order,
                       struct error *error) {
    const unsigned char *binary = order->binary;
    cl_int status = CL_INVALID_BINARY;
    cl_program program =
        binary ? clCreateProgramWithBinary(device->context, 1, &device->id, &order->binary_size,
                                           &binary, NULL, &status)
               : NULL;
    if (program)
        status = build(device, order->source, program);
    if (opencl_check(status, "load a compiled kernel", error))
        return program;
    if (program)
        clReleaseProgram(program);
    return NULL;
}

bool binary_extract(cl_program program, struct kernel_order *order, struct error *error) {
    size_t size = 0;
    cl_int status = clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    unsigned char *binary = must(malloc(size + 1));
    if (status == CL_SUCCESS)
        status = size ? clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL)
                      : CL_INVALID_BINARY;
    if (status == CL_SUCCESS)
        kernel_order_set_binary(order, binary, size);
    else
        free(binary);
    return opencl_check(status, "fetch a compiled kernel", error);
}

static bool launch_empty(cl_command_queue commands, cl_kernel kernel,
                         const struct kernel_shape *shape, struct error *error) {
    static const struct launch no_pixels;
    cl_mem no_buffer = NULL;
    const size_t one_group[] = {shape->group_x, shape->group_y, 1};
    cl_int status = clSetKernelArg(kernel, 0, sizeof no_pixels, &no_pixels);
    for (cl_uint i = 0; i < shape->buffer_count && status == CL_SUCCESS; i++)
        status = clSetKernelArg(kernel, 1 + i, sizeof(cl_mem), &no_buffer);
    cl_event launched = NULL;
    if (status == CL_SUCCESS)
        status = clEnqueueNDRangeKernel(commands, kernel, 3, NULL, one_group, one_group, 0, NULL,
                                        &launched);
    if (!opencl_check(status, "launch a kernel", error))
        return false;
    /* If PoCL 7 finds no code for the kernel, only the event reports that. */
    cl_int outcome = CL_COMPLETE;
    status = clFinish(commands);
    if (status == CL_SUCCESS)
        status = clGetEventInfo(launched, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof outcome,
                                &outcome, NULL);
    clReleaseEvent(launched);
    return opencl_check(outcome < 0 ? outcome : status, "run a kernel", error);
}

bool binary_make_kernel(const struct device *device, cl_program program, struct kernel_order *order,
                        struct device_queue *queue, struct error *error) {
    cl_int status = CL_SUCCESS;
    order->kernel = clCreateKernel(program, "run", &status);
    if (!opencl_check(status, "make a kernel", error))
        return false;
    return !device->needs_first_launch || !order->shape.group_x ||
           ((queue->commands || device_queue_init(queue, device, false, error)) &&
            launch_empty(queue->commands, order->kernel, &order->shape, error));
}

/* A launch would take a GPU away from the process that has frames to run. Loading the binary once
 * lets a driver that translates it further, as NVIDIA's does, put the result into its own cache. */
static void make_without_launch(const struct device *device, cl_program program,
                                struct kernel_order *order) {
    struct error ignored;
    cl_program loaded =
        binary_extract(program, order, &ignored) ? binary_load(device, order, &ignored) : NULL;
    if (loaded)
        clReleaseProgram(loaded);
    else
        kernel_order_set_binary(order, NULL, 0);
}

bool binary_make_all(const struct device *device, struct kernel_orders *orders,
                     struct error *error) {
    struct device_queue queue = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < orders->count; i++) {
        struct kernel_order *order = &orders->items[i];
        cl_program loaded = binary_load(device, order, error);
        cl_program program = loaded ? loaded : binary_compile(device, order, error);
        ok = program;
        if (!ok)
            break;
        if (device->is_pocl)
            ok = binary_make_kernel(device, program, order, &queue, error) &&
                 (loaded || binary_extract(program, order, error));
        else if (!loaded)
            make_without_launch(device, program, order);
        clReleaseProgram(program);
    }
    device_queue_clear(&queue);
    return ok;
}
