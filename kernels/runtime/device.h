/* Finds and opens an OpenCL device. Once it is open, any thread may call. */
#pragma once

#include <stdio.h>

#include "proto/base/base.h"

struct device;
struct kernel_orders;

/* Compiles in another process, and gives the open orders their binaries. Except on PoCL it may
 * leave orders without one, and those are then compiled in this process. */
typedef bool external_compiler(const struct device *device, struct kernel_orders *orders,
                               struct error *error);

/* `spec` is "auto" (a GPU if there is one, else the CPU), "gpu", "cpu", a number from device_list,
 * or a part of a device's name. Of the devices that match, it takes the best that passes the
 * self-test. It sets an environment variable, so call it before other threads read any. */
struct device *device_create(const char *spec, struct error *error);

/* The same for a device whose kernels, including the self-test's, are compiled by `compile`. */
struct device *device_create_with_compiler(const char *spec, external_compiler *compile,
                                           struct error *error);

/* Opens the device that another process has chosen, without a self-test. The number only decides
 * among devices of the same name and driver. */
struct device *device_create_same(size_t number, const char *name, const char *driver,
                                  struct error *error);

void device_destroy(struct device *device);

/* These belong to the device. */
const char *device_name(const struct device *device);
const char *device_kind(const struct device *device);   /* "gpu", "cpu" or "other" */
const char *device_reason(const struct device *device); /* why this one was chosen */

/* Prints a line for each device, with the result of its self-test. Fails, naming the cure, if there
 * is none. */
bool device_list(FILE *out, struct error *error);
