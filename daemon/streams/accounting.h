/* The last step of a frame's path. Every frame received ends here exactly once, as processed,
 * rejected or dropped. */
#pragma once

#include "daemon/streams/frame_path.h"

/* Counts the frame, tells its sender the outcome, and frees it. A loss is logged with `reason`, at
 * a limited rate. `stream` is NULL for a frame that never had one. */
void accounting_end_frame(struct frame_path *path, struct stream *stream, struct frame *frame,
                          enum loss loss, const struct error *reason);
