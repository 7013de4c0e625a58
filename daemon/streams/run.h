/* A stream's oldest frames on their way through the device, as one job; and their results on the
 * way out. Only the loop's thread may call. */
#pragma once

#include "daemon/control/control.h"

/* What a run works with. All of it outlives the run. */
struct run_context {
    const struct settings *settings;
    struct engine *engine;
    struct network *network;
    struct control *control;
    struct statistics *statistics;
};

/* Starts the oldest frame, which is unpacked, with those behind it that can share its job. With
 * SUBMIT_REFUSED it is still in the queue, and `loss` and `reason` say why. */
enum submission run_start(const struct run_context *with, struct stream *stream, uint64_t now_ms,
                          enum loss *loss, struct error *reason);

/* For the engine's on_done: delivers the results, and ends the frames. */
void run_finish(const struct run_context *with, struct job *job);
