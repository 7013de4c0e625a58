/* An OpenCL that fails on request, for LD_PRELOAD. With RIMLIGHT_FAULT="NAME N fail" or
 * "NAME N hang", the Nth call of that function does so; with "NAME N skip" it does nothing and
 * reports success. With RIMLIGHT_FAULT=list, each call is named on stderr. A call while the
 * variable is empty starts the count of its function again.
 *
 * The daemon's compile helpers take their fault from the file that RIMLIGHT_HELPER_FAULT_FILE names
 * instead, so a test can change it while the daemon runs. For them there are also "NAME N crash",
 * and "NAME N stop", which makes the call once the process is sent SIGCONT.
 *
 * RIMLIGHT_POSE changes what the first device says it is: "gpu" is a GPU with NVIDIA's vendor
 * number but without NVIDIA's extensions, as under Mesa, and "old" is a GPU with OpenCL 1.1. */
#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/engine/compile_message.h"
#include "kernels/runtime/opencl.h"

static bool is_helper;
static char helper_fault[128];

/* glibc passes main's arguments to constructors. */
__attribute__((constructor)) static void read_helper_fault(int count, char **arguments) {
    is_helper = count > 1 && strcmp(arguments[count - 1], COMPILE_HELPER_FLAG) == 0;
    const char *path = getenv("RIMLIGHT_HELPER_FAULT_FILE");
    FILE *file = is_helper && path ? fopen(path, "re") : NULL;
    if (!file)
        return;
    if (!fgets(helper_fault, sizeof helper_fault, file))
        *helper_fault = '\0';
    fclose(file);
}

static const char *current_fault(void) {
    return is_helper ? helper_fault : getenv("RIMLIGHT_FAULT");
}

static bool injects_fault(const char *name, atomic_int *calls) {
    const char *fault = current_fault();
    if (!fault || !*fault) {
        *calls = 0;
        return false;
    }
    char prefix[64];
    int length = snprintf(prefix, sizeof prefix, "%s %d ", name, ++*calls);
    if (strcmp(fault, "list") == 0)
        fprintf(stderr, "%scalled %s\n", is_helper ? "helper " : "", name);
    if (strncmp(fault, prefix, (size_t)length) != 0)
        return false;
    fprintf(stderr, "struck %s\n", name);
    while (strcmp(fault + length, "hang") == 0)
        pause();
    if (strcmp(fault + length, "crash") == 0)
        abort();
    return strcmp(fault + length, "stop") != 0 || raise(SIGSTOP) != 0;
}

#define WRAP(type, name, failure, parameters, ...)                                                 \
    __attribute__((visibility("default"))) type name parameters {                                  \
        static atomic_int calls;                                                                   \
        __typeof__(name) *real = dlsym(RTLD_NEXT, #name);                                          \
        return injects_fault(#name, &calls) ? (failure) : real(__VA_ARGS__);                       \
    }

static void *no_object(cl_int *status) {
    if (status)
        *status = CL_OUT_OF_RESOURCES;
    return NULL;
}

static cl_int failure_status(void) {
    const char *fault = current_fault();
    return fault && strstr(fault, " skip") ? CL_SUCCESS : CL_OUT_OF_RESOURCES;
}

/* While waits are listed or struck, polling finds no job complete, so that each is waited for. */
static bool forces_waits(void) {
    const char *fault = getenv("RIMLIGHT_FAULT");
    return fault && (strcmp(fault, "list") == 0 || strstr(fault, "clWaitForEvents"));
}

static void override_device_info(cl_device_id device, cl_device_info key, size_t size,
                                 void *value) {
    static cl_device_id first;
    const char *role = getenv("RIMLIGHT_POSE");
    if (!role || !value)
        return;
    first = first ? first : device;
    if (device == first && key == CL_DEVICE_TYPE)
        *(cl_device_type *)value = CL_DEVICE_TYPE_GPU;
    if (device == first && key == CL_DEVICE_VENDOR_ID)
        *(cl_uint *)value = 0x10DE;
    if (device == first && key == CL_DEVICE_VERSION && strcmp(role, "old") == 0)
        snprintf(value, size, "OpenCL 1.1 Mesa");
}

#define CALL(name, ...) WRAP(cl_int, name, failure_status(), __VA_ARGS__)
#define MAKE(type, name, ...) WRAP(type, name, no_object(z), __VA_ARGS__)
#define WAIT_LIST cl_uint u, const cl_event *v, cl_event *w
#define ANSWER size_t u, void *v, size_t *w

/* clang-format off */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
CALL(clGetPlatformIDs, (cl_uint a, cl_platform_id *b, cl_uint *c), a, b, c)
CALL(clGetDeviceIDs, (cl_platform_id a, cl_device_type b, cl_uint c, cl_device_id *d, cl_uint *e),
     a, b, c, d, e)
__attribute__((visibility("default")))
cl_int clGetDeviceInfo(cl_device_id a, cl_device_info b, ANSWER) {
    static atomic_int calls;
    __typeof__(clGetDeviceInfo) *real = dlsym(RTLD_NEXT, "clGetDeviceInfo");
    cl_int status = injects_fault("clGetDeviceInfo", &calls) ? failure_status() : real(a, b, u, v, w);
    override_device_info(a, b, u, v);
    return status;
}
CALL(clGetPlatformInfo, (cl_platform_id a, cl_platform_info b, ANSWER), a, b, u, v, w)
CALL(clGetProgramInfo, (cl_program a, cl_program_info b, ANSWER), a, b, u, v, w)
CALL(clBuildProgram, (cl_program a, cl_uint b, const cl_device_id *c, const char *d,
                      void (*e)(cl_program, void *), void *f), a, b, c, d, e, f)
CALL(clSetKernelArg, (cl_kernel a, cl_uint b, size_t c, const void *d), a, b, c, d)
CALL(clEnqueueNDRangeKernel, (cl_command_queue a, cl_kernel b, cl_uint c, const size_t *d,
                              const size_t *e, const size_t *f, WAIT_LIST),
     a, b, c, d, e, f, u, v, w)
CALL(clEnqueueWriteBuffer, (cl_command_queue a, cl_mem b, cl_bool c, size_t d, size_t e,
                            const void *f, WAIT_LIST), a, b, c, d, e, f, u, v, w)
CALL(clEnqueueReadBuffer, (cl_command_queue a, cl_mem b, cl_bool c, size_t d, size_t e, void *f,
                           WAIT_LIST), a, b, c, d, e, f, u, v, w)
CALL(clEnqueueUnmapMemObject, (cl_command_queue a, cl_mem b, void *c, WAIT_LIST), a, b, c, u, v, w)
CALL(clEnqueueFillBuffer, (cl_command_queue a, cl_mem b, const void *c, size_t d, size_t e, size_t f,
                           WAIT_LIST), a, b, c, d, e, f, u, v, w)
CALL(clEnqueueReadBufferRect, (cl_command_queue a, cl_mem b, cl_bool c, const size_t *d,
                               const size_t *e, const size_t *f, size_t g, size_t h, size_t i,
                               size_t j, void *k, WAIT_LIST), a, b, c, d, e, f, g, h, i, j, k, u, v, w)
CALL(clEnqueueMarkerWithWaitList, (cl_command_queue a, WAIT_LIST), a, u, v, w)
CALL(clRetainEvent, (cl_event a), a)
__attribute__((visibility("default")))
cl_int clGetEventInfo(cl_event a, cl_event_info b, ANSWER) {
    static atomic_int calls;
    __typeof__(clGetEventInfo) *real = dlsym(RTLD_NEXT, "clGetEventInfo");
    if (injects_fault("clGetEventInfo", &calls))
        return failure_status();
    cl_int status = real(a, b, u, v, w);
    if (forces_waits() && *(cl_int *)v == CL_COMPLETE)
        *(cl_int *)v = CL_RUNNING;
    return status;
}
CALL(clWaitForEvents, (cl_uint a, const cl_event *b), a, b)
CALL(clFlush, (cl_command_queue a), a)
CALL(clFinish, (cl_command_queue a), a)
CALL(clRetainKernel, (cl_kernel a), a)
CALL(clRetainProgram, (cl_program a), a)
CALL(clReleaseProgram, (cl_program a), a)
CALL(clReleaseKernel, (cl_kernel a), a)
CALL(clReleaseEvent, (cl_event a), a)
CALL(clReleaseMemObject, (cl_mem a), a)
CALL(clReleaseCommandQueue, (cl_command_queue a), a)
CALL(clReleaseContext, (cl_context a), a)
MAKE(cl_context, clCreateContext, (const cl_context_properties *a, cl_uint b, const cl_device_id *c,
                                   void (*d)(const char *, const void *, size_t, void *), void *e,
                                   cl_int *z), a, b, c, d, e, z)
MAKE(cl_command_queue, clCreateCommandQueue,
     (cl_context a, cl_device_id b, cl_command_queue_properties c, cl_int *z), a, b, c, z)
MAKE(cl_mem, clCreateBuffer, (cl_context a, cl_mem_flags b, size_t c, void *d, cl_int *z),
     a, b, c, d, z)
MAKE(cl_program, clCreateProgramWithSource,
     (cl_context a, cl_uint b, const char **c, const size_t *d, cl_int *z), a, b, c, d, z)
MAKE(cl_program, clCreateProgramWithBinary,
     (cl_context a, cl_uint b, const cl_device_id *c, const size_t *d, const unsigned char **e,
      cl_int *f, cl_int *z), a, b, c, d, e, f, z)
MAKE(cl_kernel, clCreateKernel, (cl_program a, const char *b, cl_int *z), a, b, z)
MAKE(void *, clEnqueueMapBuffer, (cl_command_queue a, cl_mem b, cl_bool c, cl_map_flags d, size_t e,
                                  size_t f, WAIT_LIST, cl_int *z), a, b, c, d, e, f, u, v, w, z)
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
/* clang-format on */
