/* Decompresses a frame on a worker thread. Meanwhile the frame keeps its place in its stream's
 * queue. */
#pragma once

#include "daemon/net/frame.h"

/* Marks a frame as compressed. Decompression begins only when the frame is admitted, so that the
 * queue's limit also limits the memory. on_change is called when it has finished. */
void decompression_prepare(struct net_context *net, struct frame *frame);
void decompression_begin(struct frame *frame);

/* Also frees the decompressed pixels. Accepts NULL. */
void decompression_destroy(struct decompression *decompression);

/* Whether the frame still waits for decompression. Until that is done, it can be neither used nor
 * ended. */
bool frame_is_compressed(const struct frame *frame);

/* Returns why the frame could not be decompressed, or NULL. The frame owns the error. */
const struct error *decompression_failure(const struct frame *frame);
