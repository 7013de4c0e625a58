/* The first step of a frame's path: it joins its stream, and is queued or lost. */
#pragma once

#include "daemon/streams/frame_path.h"

/* As the network's on_frame and on_skipped. */
void reception_take_frame(struct frame_path *path, struct frame *frame, const struct error *reason);
void reception_count_skipped(struct frame_path *path, const struct name *name, uint64_t count);

/* Lets the senders of frames that now fit into the stream's queue send more. */
void reception_grant_credit(struct stream *stream);
