/* The cache on disk, for program binaries and tunings. It only saves time, so a file that is
 * missing, damaged or cannot be written is not an error. Any thread and any number of processes may
 * call. */
#pragma once

#include "kernels/runtime/opencl.h"

/* Returns the data stored under this key for this device and driver, followed by a zero byte, or
 * NULL. The caller frees it. `kind` is the extension of the file's name. */
void *cache_load(const struct device *device, const char *kind, const char *key, size_t *size);

/* Most callers can ignore a failure. */
bool cache_store(const struct device *device, const char *kind, const char *key, const void *data,
                 size_t size, struct error *error);
