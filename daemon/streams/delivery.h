/* The fifth step of a frame's path: the results of a finished job go to their subscribers. */
#pragma once

#include "daemon/streams/frame_path.h"
#include "daemon/streams/stream_job.h"

/* The on_done of a stream job whose context is the frame path. It ends the frames, and destroys the
 * job. */
void delivery_finish_job(struct job *done);

/* Tells everyone who waits for the raw results of so many frames why there are none. */
void delivery_report_raw_failure(struct frame_path *path, struct stream *stream, size_t frames,
                                 const struct error *cause);
