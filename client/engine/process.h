/* What the chains of one process share: the open devices, each with its compiler and its pinned
 * buffers, and the threads that copy frames. All of it lasts until the process exits. Any thread
 * may call. */
#pragma once

#include "client/engine/buffer_pool.h"
#include "proto/base/copier.h"

struct shared_device {
    struct device *device;
    struct buffer_pool *inputs, *outputs; /* kept apart, because that makes copying faster */
    struct copier *copier;
};

/* Opens the device that `spec` names, as for device_create, unless it is open already. */
const struct shared_device *process_device(const char *spec, struct error *error);

/* Whether this process was forked from one that had called process_device. Such a child has none of
 * the driver's threads and may have inherited locks that are held, so it must touch neither. */
bool process_is_forked(void);

/* How many times this process has forked since it first called process_device. */
unsigned process_fork_count(void);
