#include "kernels/runtime/properties.h"

#include <stdlib.h>
#include <string.h>

/* Keeps the last failure, because a device that is described wrongly would give wrong pixels. */
struct query {
    cl_device_id id;
    cl_int status;
};

struct label {
    char text[256];
};

static void keep_status(struct query *query, cl_int status) {
    if (status != CL_SUCCESS)
        query->status = status;
}

static struct label label_of(struct query *query, cl_device_info key) {
    struct label label = {""};
    keep_status(query, clGetDeviceInfo(query->id, key, sizeof label.text - 1, label.text, NULL));
    return label;
}

/* For keys of up to 64 bits, on a little-endian host. */
static uint64_t number_of(struct query *query, cl_device_info key) {
    uint64_t number = 0;
    keep_status(query, clGetDeviceInfo(query->id, key, sizeof number, &number, NULL));
    return number;
}

static struct label platform_of(struct query *query) {
    struct label label = {""};
    cl_platform_id platform = NULL;
    keep_status(query,
                clGetDeviceInfo(query->id, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL));
    if (platform)
        keep_status(query, clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof label.text - 1,
                                             label.text, NULL));
    return label;
}

static bool has_extension(struct query *query, const char *name) {
    size_t size = 0;
    keep_status(query, clGetDeviceInfo(query->id, CL_DEVICE_EXTENSIONS, 0, NULL, &size));
    char *names = must(calloc(size + 1, 1)), *rest = names;
    keep_status(query, clGetDeviceInfo(query->id, CL_DEVICE_EXTENSIONS, size, names, NULL));
    bool found = false;
    while (rest && !found)
        found = strcmp(strsep(&rest, " "), name) == 0;
    free(names);
    return found;
}

/* The least and greatest of two pairs of 16 bits came with NVIDIA's Hopper and driver 525. */
static bool has_ptx_pairs(struct query *query) {
    return has_extension(query, "cl_nv_device_attribute_query") &&
           number_of(query, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) >= 9 &&
           strtol(label_of(query, CL_DRIVER_VERSION).text, NULL, 10) >= 525;
}

static bool is_intels_cpu_runtime(struct query *query) {
    return strcmp(platform_of(query).text, "Intel(R) OpenCL") == 0;
}

static bool is_pocl(struct query *query) {
    return strcmp(platform_of(query).text, "Portable Computing Language") == 0;
}

/* The code for CPUs needs vectors wider than OpenCL's own, and long loops in a single work-item.
 * These two runtimes are known to run it correctly. Mesa's llvmpipe does not, and it is very slow
 * to compile the unrolled schedules for GPUs, so any other runtime gets the direct schedule. */
static bool runs_cpu_code(struct query *query) {
    return is_pocl(query) || is_intels_cpu_runtime(query);
}

bool properties_read(cl_device_id id, struct device *device, struct error *error) {
    struct query query = {id, CL_SUCCESS};
    uint64_t type = number_of(&query, CL_DEVICE_TYPE);
    *device = (struct device){
        .id = id,
        .kind = type & CL_DEVICE_TYPE_GPU   ? "gpu"
                : type & CL_DEVICE_TYPE_CPU ? "cpu"
                                            : "other",
        .memory_bytes = number_of(&query, CL_DEVICE_GLOBAL_MEM_SIZE),
        .has_own_memory = !number_of(&query, CL_DEVICE_HOST_UNIFIED_MEMORY),
    };
    bool is_cpu = strcmp(device->kind, "cpu") == 0, is_known = runs_cpu_code(&query);
    device->target = (struct target){
        .cpu = is_cpu && is_known,
        .other_cpu = is_cpu && !is_known,
        .units = (int)number_of(&query, CL_DEVICE_MAX_COMPUTE_UNITS),
        .group_size = number_of(&query, CL_DEVICE_MAX_WORK_GROUP_SIZE),
        .local_bytes = number_of(&query, CL_DEVICE_LOCAL_MEM_SIZE),
    };
    /* Intel's runtime compiles completely when it builds. It also moves loads before a kernel's
     * first test, so a launch without buffers would crash it. */
    device->needs_first_launch = !(is_cpu && is_intels_cpu_runtime(&query));
    device->is_pocl = is_cpu && is_pocl(&query);
    bool exact =
        number_of(&query, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    snprintf(device->build_options, sizeof device->build_options, "-cl-std=CL1.2%s%s",
             exact ? " -cl-fp32-correctly-rounded-divide-sqrt" : "",
             has_ptx_pairs(&query) ? " -DPTX_PAIRS" : "");
    snprintf(device->name, sizeof device->name, "%s", label_of(&query, CL_DEVICE_NAME).text);
    snprintf(device->driver, sizeof device->driver, "%s", label_of(&query, CL_DRIVER_VERSION).text);
    struct label version = label_of(&query, CL_DEVICE_VERSION);
    snprintf(device->identity, sizeof device->identity,
             "%s, %d units, %s, driver %s, rimlight " RIMLIGHT_VERSION, device->name,
             device->target.units, version.text, device->driver);
    return opencl_check(query.status, "query the device", error) &&
           (strverscmp(version.text, "OpenCL 1.2") >= 0 ||
            FAIL(error, "its driver offers %s, and OpenCL 1.2 is needed; install a newer driver",
                 version.text));
}
