/* Decompresses a frame off the loop. It keeps its place in its stream's queue meanwhile. */
#pragma once

#include "daemon/net/frame.h"

/* Makes a frame wait to be unpacked. That begins once it is admitted, so that its queue bounds the
 * memory, and on_change follows. */
void unpacking_prepare(struct net_context *net, struct frame *frame);
void unpacking_begin(struct frame *frame);

/* Also frees the decompressed pixels. Accepts NULL. */
void unpacking_destroy(struct unpacking *unpacking);

/* Such a frame can be neither used nor ended. */
bool frame_is_packed(const struct frame *frame);

/* Why a frame could not be unpacked, or NULL. */
const struct error *unpacking_failure(const struct frame *frame);
