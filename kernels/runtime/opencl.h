/* OpenCL, and an open device as the rest of this room sees it. Any thread may call. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include "kernels/graph/pass.h"
#include "kernels/runtime/device.h"
#include "kernels/runtime/span.h"

struct device {
    cl_device_id id;
    cl_context context;
    struct target target;
    const char *kind;
    struct error reason;
    uint64_t memory_bytes;
    bool has_own_memory;
    char name[256], driver[256], build_options[128];
    char identity[1024]; /* the device, its driver and our version: all that a cached file rests on
                          */
    struct compiler *compiler;
};

/* False, with an error of the form "cannot WHAT: cause", unless `status` is success. */
bool opencl_check(cl_int status, const char *what, struct error *error);

/* Whether an error came from opencl_check, and so is no mistake in a chain. */
bool opencl_is_cause(const struct error *error);

/* From the start of one complete event to the end of another, of a queue that profiles. */
struct span span_of(cl_event first, cl_event last);
