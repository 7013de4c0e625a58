/* Turns the buffers that a camera fills into frames. Only the main thread may call. */
#pragma once

#include <arv.h>
#include <rimlight.h>

#include "proto/base/base.h"

/* The camera's settings at the start of an acquisition. They are used where a buffer does not give
 * a value. */
struct frame_settings {
    char format[32];
    int x, y, width, height, pixel_bits;
    double exposure_us, gain; /* NaN if the camera has none, or changes it from frame to frame */
    ArvChunkParser *chunk_parser; /* owned */
    bool big_endian_chunks;
};

struct frame_meta {
    char text[256];
};

/* The caller clears the settings, also after a failure. */
void frame_settings_read(struct frame_settings *settings, ArvCamera *camera, GError **failure);
void frame_settings_clear(struct frame_settings *settings);

/* Describes a complete buffer, except for its frame number, and moves its pixels to `slot`, which
 * is the start of its memory. The frame points into `settings` and `meta`. Fails if the buffer
 * holds no image. */
bool frame_of_buffer(const struct frame_settings *settings, ArvBuffer *buffer, void *slot,
                     rim_frame *frame, struct frame_meta *meta, struct error *error);
