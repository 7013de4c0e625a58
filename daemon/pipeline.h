/* Owns the network, the engine, the streams and the control, and connects them to each other. Only
 * the loop's thread may call. */
#pragma once

#include <uv.h>

#include "daemon/settings/settings.h"
#include "kernels/runtime/device.h"

struct pipeline;

/* Listens once this returns. The device and the settings outlive it, and changes go into the
 * settings. */
struct pipeline *pipeline_create(uv_loop_t *loop, struct device *device, struct settings *settings,
                                 struct error *error);

void pipeline_reload(struct pipeline *pipeline, void (*on_reloaded)(void));

struct pipeline_health {
    uint64_t jobs_done;
    bool idle; /* nothing is on the device */
    struct error totals;
};

struct pipeline_health pipeline_health(const struct pipeline *pipeline);

/* Takes no more frames, finishes those that it has, and then stops the loop. */
void pipeline_stop(struct pipeline *pipeline);

/* Why it stopped the loop unasked, or NULL. After that it cannot be destroyed: exit. */
const struct error *pipeline_failure(const struct pipeline *pipeline);

/* Once it has stopped the loop. Run the loop until it is empty before destroying the device. */
void pipeline_destroy(struct pipeline *pipeline);
