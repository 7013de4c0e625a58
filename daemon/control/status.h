/* The daemon's state as the JSON of docs/protocol.md. */
#pragma once

#include "daemon/engine/engine.h"
#include "daemon/net/network.h"
#include "daemon/streams/stream_table.h"

struct status {
    const struct name *instance;
    uint64_t started_ns; /* by uv_hrtime */
    size_t memory, calibrating, io_threads;
    const struct device *device;
    const struct engine *engine;
    const struct network *network;
    const struct outputs *outputs;
    const struct stream_table *stream_table;
    const struct statistics *statistics;
};

/* The caller frees the text. */
char *status_write(const struct status *status);
