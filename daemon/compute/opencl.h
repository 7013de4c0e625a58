/* OpenCL, and an open device as the rest of this room sees it. Any thread may call. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "daemon/compute/device.h"
#include "kernels/pass.h"

struct device {
    cl_device_id id;
    cl_context context;
    struct target target;
    const char *kind, *reason, *build_options;
    char name[256];
    char identity[1024]; /* the device, its driver and our version: all that a cached file rests on */
    struct compiler *compiler;
};

/* False, with an error of the form "cannot WHAT: cause", unless `status` is success. */
bool opencl_check(cl_int status, const char *what, struct error *error);

/* When a command started and ended, in nanoseconds of the device's clock. */
struct span {
    uint64_t start, end;
};

/* Releases the event, which is complete and comes from a queue that profiles. */
struct span span_take(cl_event event);
