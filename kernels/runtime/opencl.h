/* The OpenCL headers, and the fields of an open device. Any thread may call. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include "kernels/graph/pass.h"
#include "kernels/runtime/device.h"
#include "kernels/runtime/span.h"

struct device {
    cl_device_id id;
    size_t number; /* in the list of devices */
    cl_context context;
    cl_command_queue late_downloads; /* for the rest of a long table, so that no job is before it */
    cl_command_queue mappings;       /* for pinning; making a queue holds up all other queues */
    struct target target;
    const char *kind;
    struct error reason;
    uint64_t memory_bytes;
    bool has_own_memory;
    bool needs_first_launch; /* to finish compiling a kernel */
    bool is_pocl;            /* a CPU under PoCL; see pocl.h */
    char name[256], driver[256], build_options[128];
    char identity[1024]; /* the device, its driver and our version, for the cache's keys */
    struct compiler *compiler;
    external_compiler *external_compiler; /* or NULL */
};

/* False, with an error of the form "cannot WHAT: cause", unless `status` is success. */
bool opencl_check(cl_int status, const char *what, struct error *error);

/* Whether an error came from opencl_check, and so was not caused by a mistake in a chain. */
bool opencl_is_cause(const struct error *error);

/* The time from the start of `first` to the end of `last`. Both events must be complete, and their
 * queue must have profiling enabled. */
struct span span_of(cl_event first, cl_event last);
