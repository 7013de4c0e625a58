#include "kernels/runtime/device.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernels/runtime/compiler.h"
#include "kernels/runtime/properties.h"
#include "kernels/runtime/selftest.h"
#include "proto/base/quantity.h"

enum { PLATFORMS_MAX = 16, DEVICES_MAX = 64 };

struct candidate {
    struct device device; /* not open */
    bool failed;
    struct error failure;
};

struct candidates {
    struct candidate items[DEVICES_MAX];
    size_t count;
};

/* Finding devices */

static void add_platform(struct candidates *candidates, cl_platform_id platform) {
    cl_device_id ids[DEVICES_MAX];
    cl_uint found = 0;
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, DEVICES_MAX, ids, &found) != CL_SUCCESS)
        return;
    for (cl_uint i = 0; i < found && candidates->count < DEVICES_MAX; i++) {
        struct candidate *candidate = &candidates->items[candidates->count];
        candidate->failed = !properties_read(ids[i], &candidate->device, &candidate->failure);
        candidate->device.number = candidates->count++;
    }
}

/* The caller frees the list. NULL if it would be empty. */
static struct candidates *find_candidates(struct error *error) {
    /* Intel's CPU runtime takes minutes to vectorize kernels that use vectors already. */
    setenv("CL_CONFIG_USE_VECTORIZER", "false", 0);
    cl_platform_id platforms[PLATFORMS_MAX];
    cl_uint count = 0;
    if (clGetPlatformIDs(PLATFORMS_MAX, platforms, &count) != CL_SUCCESS || count == 0) {
        error_set(error, "there is no OpenCL device, because no driver is installed; install your "
                         "GPU's, or pocl-opencl-icd to run on the CPU");
        return NULL;
    }
    struct candidates *candidates = must(calloc(1, sizeof *candidates));
    for (cl_uint i = 0; i < count && i < PLATFORMS_MAX; i++)
        add_platform(candidates, platforms[i]);
    if (candidates->count)
        return candidates;
    error_set(error,
              "there is no OpenCL device, though a driver is installed; a GPU needs the groups "
              "video and render, and PoCL a writable cache, which POCL_CACHE_DIR can name");
    free(candidates);
    return NULL;
}

static struct device *open_device(const struct device *closed, struct error *error) {
    struct device *device = must(malloc(sizeof *device));
    *device = *closed;
    cl_int status = CL_SUCCESS;
    device->context = clCreateContext(NULL, 1, &device->id, NULL, NULL, &status);
    if (device->context)
        device->late_downloads = clCreateCommandQueue(device->context, device->id, 0, &status);
    if (device->late_downloads && !device->target.cpu)
        device->mappings = clCreateCommandQueue(device->context, device->id, 0, &status);
    device->compiler = compiler_create(device);
    if (opencl_check(status, "open the device", error))
        return device;
    device_destroy(device);
    return NULL;
}

/* Returns the device once it has passed the self-test, or else records the failure. */
static struct device *open_candidate(struct candidate *candidate) {
    struct device *device =
        candidate->failed ? NULL : open_device(&candidate->device, &candidate->failure);
    if (device && selftest_run(device, &candidate->failure))
        return device;
    candidate->failed = true;
    if (device)
        device_destroy(device);
    return NULL;
}

/* Choosing one */

static bool is_kind(const struct device *device, const char *kind) {
    return strcasecmp(device->kind, kind) == 0;
}

/* GPUs come before CPUs. Then the better GPU has memory of its own, and the better CPU runtime runs
 * the code for CPUs. The number of compute units decides among the rest. */
static uint64_t score_of(const struct device *device) {
    uint64_t rank = is_kind(device, "gpu")   ? 3 + device->has_own_memory
                    : is_kind(device, "cpu") ? 1 + device->target.cpu
                                             : 0;
    return rank << 32 | (uint32_t)device->target.units;
}

static bool matches(const struct candidate *candidate, const char *spec) {
    int64_t number = 0;
    struct error ignored;
    if (strcasecmp(spec, "auto") == 0)
        return true;
    if (strcasecmp(spec, "gpu") == 0 || strcasecmp(spec, "cpu") == 0)
        return is_kind(&candidate->device, spec);
    if (integer_parse(spec, 0, DEVICES_MAX, &number, &ignored))
        return (size_t)number == candidate->device.number;
    return strcasestr(candidate->device.name, spec);
}

/* The best device that matches and has not failed. A part of a name selects the first that fits. */
static struct candidate *best_match(struct candidates *candidates, const char *spec) {
    bool ranks = !strcasecmp(spec, "auto") || !strcasecmp(spec, "gpu") || !strcasecmp(spec, "cpu");
    struct candidate *best = NULL;
    for (size_t i = 0; i < candidates->count; i++) {
        struct candidate *candidate = &candidates->items[i];
        if (!candidate->failed && matches(candidate, spec) &&
            (!best || (ranks && score_of(&candidate->device) > score_of(&best->device))))
            best = candidate;
    }
    return best;
}

/* Names each device that matches and has failed, with the cause. The text is empty for none. */
static struct error failures_of(const struct candidates *candidates, const char *spec) {
    struct error all = {""};
    for (size_t i = 0; i < candidates->count; i++) {
        const struct candidate *candidate = &candidates->items[i];
        struct error earlier = all;
        if (candidate->failed && matches(candidate, spec))
            error_set(&all, "%s%sOpenCL device %zu (%s) fails the self-test: %s", earlier.text,
                      *earlier.text ? "; " : "", i, candidate->device.name,
                      candidate->failure.text);
    }
    return all;
}

static const char *plain_reason(const struct device *device, const char *spec) {
    if (strcasecmp(spec, "auto") != 0)
        return "--device asks for it";
    if (is_kind(device, "gpu"))
        return "it is the strongest GPU";
    return access("/proc/driver/nvidia/version", F_OK) == 0
               ? "OpenCL lists no GPU, though NVIDIA's driver is loaded; to use the GPU, install "
                 "nvidia-opencl-icd and check /etc/OpenCL/vendors/nvidia.icd"
               : "OpenCL lists no GPU";
}

static struct device *open_best(struct candidates *candidates, const char *spec,
                                struct error *error) {
    struct device *device = NULL;
    for (struct candidate *next = NULL; !device && (next = best_match(candidates, spec));)
        device = open_candidate(next);
    struct error failures = failures_of(candidates, spec);
    if (device && *failures.text)
        error_set(&device->reason, "it is the best device that works, and %s", failures.text);
    else if (device)
        error_set(&device->reason, "%s", plain_reason(device, spec));
    else if (*failures.text)
        *error = failures;
    else
        error_set(error,
                  "no OpenCL device matches \"%.64s\"; choose one from rimlightd --list-devices, "
                  "or install the driver of the missing device",
                  spec);
    return device;
}

struct device *device_create_with_compiler(const char *spec, external_compiler *compile,
                                           struct error *error) {
    struct candidates *candidates = find_candidates(error);
    if (!candidates)
        return NULL;
    for (size_t i = 0; i < candidates->count; i++)
        candidates->items[i].device.external_compiler = compile;
    struct device *device = open_best(candidates, spec, error);
    free(candidates);
    return device;
}

struct device *device_create(const char *spec, struct error *error) {
    return device_create_with_compiler(spec, NULL, error);
}

struct device *device_create_same(size_t number, const char *name, const char *driver,
                                  struct error *error) {
    struct candidates *candidates = find_candidates(error);
    if (!candidates)
        return NULL;
    const struct device *same = NULL;
    for (size_t i = 0; i < candidates->count; i++) {
        const struct device *other = &candidates->items[i].device;
        if (!candidates->items[i].failed && strcmp(other->name, name) == 0 &&
            strcmp(other->driver, driver) == 0 && (!same || i == number))
            same = other;
    }
    if (!same)
        error_set(
            error,
            "OpenCL no longer lists %s with the driver %s; if the driver was updated, restart "
            "the daemon",
            name, driver);
    struct device *device = same ? open_device(same, error) : NULL;
    free(candidates);
    return device;
}

void device_destroy(struct device *device) {
    compiler_destroy(device->compiler);
    if (device->late_downloads)
        clReleaseCommandQueue(device->late_downloads);
    if (device->mappings)
        clReleaseCommandQueue(device->mappings);
    if (device->context)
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
    return device->reason.text;
}

bool device_list(FILE *out, struct error *error) {
    struct candidates *candidates = find_candidates(error);
    if (!candidates)
        return false;
    for (size_t i = 0; i < candidates->count; i++) {
        struct device *device = open_candidate(&candidates->items[i]);
        if (device)
            device_destroy(device);
    }
    const struct candidate *chosen = best_match(candidates, "auto");
    bool any_failed = *failures_of(candidates, "auto").text;
    for (size_t i = 0; i < candidates->count; i++) {
        const struct candidate *candidate = &candidates->items[i];
        const struct device *device = &candidate->device;
        fprintf(out, "%zu  %-5s %s, %d units, %s, driver %s, ", i, device->kind, device->name,
                device->target.units, size_text(device->memory_bytes).text, device->driver);
        if (candidate->failed)
            fprintf(out, "fails the self-test: %s", candidate->failure.text);
        else
            fputs("passes the self-test", out);
        if (candidate == chosen)
            fprintf(out, " (the default: %s)",
                    any_failed ? "it is the best device that works" : plain_reason(device, "auto"));
        fputc('\n', out);
    }
    free(candidates);
    return true;
}
