/* The daemon's state as the JSON of docs/protocol.md. */
#pragma once

#include "daemon/streams/frame_path.h"

struct status {
    const struct frame_path *path;
    const struct device *device;
    uint64_t started_ns; /* by uv_hrtime */
    size_t calibrating;
};

/* The caller frees the text. */
char *status_write(const struct status *status);
