#include "kernels/runtime/opencl.h"

#include <string.h>

static const char *cause_of(cl_int status) {
    switch (status) {
    case CL_DEVICE_NOT_AVAILABLE:
        return "the device is not available; another program may have it to itself";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_INVALID_BUFFER_SIZE:
        return "the device has too little memory; send smaller frames, or use fewer --queues";
    case CL_OUT_OF_HOST_MEMORY:
        return "the driver has too little memory; lower --memory";
    case CL_OUT_OF_RESOURCES:
        return "the device ran out of resources, or faulted";
    default:
        return "the driver refused";
    }
}

bool opencl_check(cl_int status, const char *what, struct error *error) {
    return status == CL_SUCCESS ||
           FAIL(error, "cannot %s: %s (OpenCL error %d)", what, cause_of(status), status);
}

bool opencl_is_cause(const struct error *error) {
    return strstr(error->text, "(OpenCL error ");
}

struct span span_of(cl_event first, cl_event last) {
    cl_ulong start = 0, end = 0;
    clGetEventProfilingInfo(first, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
    clGetEventProfilingInfo(last, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
    return (struct span){start, end};
}
