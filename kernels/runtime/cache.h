/* Files that only save time: program binaries and tunings. One that is missing, damaged or cannot
 * be written is no error. Any thread and any number of processes may call. */
#pragma once

#include "kernels/runtime/opencl.h"

/* What was stored under this key for this device and driver, with a zero after it, or NULL. The
 * caller frees it. `kind` ends the file's name. */
void *cache_load(const struct device *device, const char *kind, const char *key, size_t *size);

/* Fails with the reason, which most callers have no use for. */
bool cache_store(const struct device *device, const char *kind, const char *key, const void *data,
                 size_t size, struct error *error);
