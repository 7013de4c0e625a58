/* What the steps of a frame's path share. A frame passes through them in this order, and never goes
 * back: reception.c, the queue of stream.c, submission.c, the engine, delivery.c, accounting.c.
 * Only the loop's thread may call anything in this folder. */
#pragma once

#include "daemon/engine/engine.h"
#include "daemon/net/network.h"
#include "daemon/settings/settings.h"
#include "daemon/streams/statistics.h"
#include "daemon/streams/stream_table.h"

/* A reader of raw results inside the daemon, which is treated like a subscriber. */
struct raw_reader {
    void *context;
    bool (*wants)(void *context, const struct name *stream);
    bool (*is_full)(void *context, const struct name *stream); /* then the stream waits */
    void (*on_result)(void *context, struct result *result);   /* it shares the result to keep it */
    void (*on_failure)(void *context, const struct name *stream, const struct error *reason);
};

struct frame_path {
    uv_loop_t *loop;
    struct settings *settings;
    struct engine *engine;
    struct network *network;
    struct raw_reader raw_reader;

    struct stream_table streams;
    size_t turn; /* the stream that was last offered the device */
    struct statistics statistics;
};
