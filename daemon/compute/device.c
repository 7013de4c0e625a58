#include "daemon/compute/device.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/compute/compiler.h"
#include "proto/quantity.h"

enum { PLATFORMS_MAX = 16, DEVICES_MAX = 64, VENDOR_NVIDIA = 0x10DE };

struct devices {
    cl_device_id ids[DEVICES_MAX];
    cl_uint count;
};

struct label {
    char text[256];
};

/* The last failure of a query. A device that is described wrongly would give wrong pixels. */
static _Thread_local cl_int query_status;

static void query(cl_device_id id, cl_device_info key, void *value, size_t size) {
    cl_int status = clGetDeviceInfo(id, key, size, value, NULL);
    query_status = status == CL_SUCCESS ? query_status : status;
}

static struct label label_of(cl_device_id id, cl_device_info key) {
    struct label label = {""};
    query(id, key, label.text, sizeof label.text - 1);
    return label;
}

/* For keys of up to 64 bits, on a little-endian host. */
static uint64_t number_of(cl_device_id id, cl_device_info key) {
    uint64_t number = 0;
    query(id, key, &number, sizeof number);
    return number;
}

static const char *kind_of(cl_device_id id) {
    uint64_t type = number_of(id, CL_DEVICE_TYPE);
    return type & CL_DEVICE_TYPE_GPU ? "gpu" : type & CL_DEVICE_TYPE_CPU ? "cpu" : "other";
}

static bool has_nvidia_driver(void) {
    return access("/proc/driver/nvidia/version", F_OK) == 0;
}

static bool find_devices(struct devices *devices, struct error *error) {
    cl_platform_id platforms[PLATFORMS_MAX];
    cl_uint count = 0;
    devices->count = 0;
    if (clGetPlatformIDs(PLATFORMS_MAX, platforms, &count) != CL_SUCCESS)
        count = 0;
    for (cl_uint i = 0; i < count && i < PLATFORMS_MAX; i++) {
        cl_uint room = DEVICES_MAX - devices->count, found = 0;
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, room, devices->ids + devices->count,
                           &found) == CL_SUCCESS)
            devices->count += found < room ? found : room;
    }
    if (count == 0)
        return FAIL(error,
                    "there is no OpenCL device, because no driver is installed; install your "
                    "GPU's, or pocl-opencl-icd to run on the CPU");
    return devices->count ||
           FAIL(error,
                "there is no OpenCL device, though a driver is installed; a GPU needs the groups "
                "video and render, and PoCL a writable cache, which POCL_CACHE_DIR can name");
}

/* Of several, the one with memory of its own and then the most compute units. */
static cl_device_id best_of_kind(const struct devices *devices, const char *kind) {
    cl_device_id best = NULL;
    uint64_t best_score = 0;
    for (cl_uint i = 0; i < devices->count; i++) {
        cl_device_id id = devices->ids[i];
        uint64_t score = number_of(id, CL_DEVICE_MAX_COMPUTE_UNITS) +
                         (number_of(id, CL_DEVICE_HOST_UNIFIED_MEMORY) ? 0 : UINT32_MAX);
        if (strcasecmp(kind_of(id), kind) == 0 && score > best_score) {
            best = id;
            best_score = score;
        }
    }
    return best;
}

static cl_device_id choose(const struct devices *devices, const char *spec, const char **reason) {
    if (strcasecmp(spec, "auto") == 0) {
        cl_device_id gpu = best_of_kind(devices, "gpu"), cpu = best_of_kind(devices, "cpu");
        *reason = gpu ? "it is the strongest GPU"
                  : has_nvidia_driver()
                      ? "OpenCL lists no GPU, though NVIDIA's driver is loaded; to use the GPU, "
                        "install nvidia-opencl-icd and check /etc/OpenCL/vendors/nvidia.icd"
                      : "OpenCL lists no GPU";
        return gpu ? gpu : cpu ? cpu : devices->ids[0];
    }
    *reason = "--device asks for it";
    if (strcasecmp(spec, "gpu") == 0 || strcasecmp(spec, "cpu") == 0)
        return best_of_kind(devices, spec);
    int64_t index = 0;
    struct error ignored;
    if (integer_parse(spec, 0, DEVICES_MAX, &index, &ignored))
        return index < devices->count ? devices->ids[index] : NULL;
    for (cl_uint i = 0; i < devices->count; i++)
        if (strcasestr(label_of(devices->ids[i], CL_DEVICE_NAME).text, spec))
            return devices->ids[i];
    return NULL;
}

/* The least and greatest of two pairs of 16 bits came with NVIDIA's Hopper and driver 525. */
static bool has_ptx_pairs(cl_device_id id) {
    return number_of(id, CL_DEVICE_VENDOR_ID) == VENDOR_NVIDIA &&
           number_of(id, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) >= 9 &&
           strtol(label_of(id, CL_DRIVER_VERSION).text, NULL, 10) >= 525;
}

static void describe(struct device *device) {
    cl_device_id id = device->id;
    device->kind = kind_of(id);
    device->target = (struct target){
        .cpu = strcmp(device->kind, "cpu") == 0,
        .units = (int)number_of(id, CL_DEVICE_MAX_COMPUTE_UNITS),
        .group_size = number_of(id, CL_DEVICE_MAX_WORK_GROUP_SIZE),
        .local_bytes = number_of(id, CL_DEVICE_LOCAL_MEM_SIZE),
    };
    bool exact = number_of(id, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    snprintf(device->build_options, sizeof device->build_options, "-cl-std=CL1.2 -w%s%s",
             exact ? " -cl-fp32-correctly-rounded-divide-sqrt" : "",
             has_ptx_pairs(id) ? " -DPTX_PAIRS" : "");
    snprintf(device->name, sizeof device->name, "%s", label_of(id, CL_DEVICE_NAME).text);
    snprintf(device->identity, sizeof device->identity,
             "%s, %d units, %s, driver %s, rimlight " RIMLIGHT_VERSION, device->name,
             device->target.units, label_of(id, CL_DEVICE_VERSION).text,
             label_of(id, CL_DRIVER_VERSION).text);
}

struct device *device_create(const char *spec, struct error *error) {
    struct devices devices;
    if (!find_devices(&devices, error))
        return NULL;
    struct device *device = must(calloc(1, sizeof *device));
    cl_int status = CL_SUCCESS;
    device->id = choose(&devices, spec, &device->reason);
    query_status = CL_SUCCESS;
    if (device->id) {
        describe(device);
        if ((status = query_status) == CL_SUCCESS)
            device->context = clCreateContext(NULL, 1, &device->id, NULL, NULL, &status);
    } else {
        error_set(error,
                  "no OpenCL device matches \"%.64s\"; choose one from rimlightd --list-devices, "
                  "or install the driver of the one that you miss",
                  spec);
    }
    if (!opencl_check(status, "open the device", error) || !device->id) {
        free(device);
        return NULL;
    }
    device->compiler = compiler_create(device);
    return device;
}

void device_destroy(struct device *device) {
    compiler_destroy(device->compiler);
    clReleaseContext(device->context);
    free(device);
}

const char *device_name(const struct device *device) {
    return device->name;
}

const char *device_kind(const struct device *device) {
    return device->kind;
}

const char *device_reason(const struct device *device) {
    return device->reason;
}

bool device_list(FILE *out, struct error *error) {
    struct devices devices;
    if (!find_devices(&devices, error))
        return false;
    const char *reason = NULL;
    cl_device_id chosen = choose(&devices, "auto", &reason);
    for (cl_uint i = 0; i < devices.count; i++) {
        cl_device_id id = devices.ids[i];
        fprintf(out, "%u  %-5s %s, %d units, %s, driver %s", i, kind_of(id),
                label_of(id, CL_DEVICE_NAME).text, (int)number_of(id, CL_DEVICE_MAX_COMPUTE_UNITS),
                size_text(number_of(id, CL_DEVICE_GLOBAL_MEM_SIZE)).text,
                label_of(id, CL_DRIVER_VERSION).text);
        if (id == chosen)
            fprintf(out, " (the default: %s)", reason);
        fputc('\n', out);
    }
    return true;
}
