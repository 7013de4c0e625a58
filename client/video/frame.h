/* Turns GStreamer's samples into frames. Only the main thread may call. */
#pragma once

#include <gst/video/video.h>
#include <rimlight.h>

#include "proto/base/base.h"

/* How the samples that have one set of caps are sent. Start with all fields zero. */
struct video_layout {
    GstCaps *caps;
    rim_frame frame;              /* without its stride, number, time and meta */
    GstVideoInfo input, output;   /* unused for a Bayer mosaic */
    GstVideoConverter *converter; /* NULL if the pixels are sent as they come */
    size_t row_bytes;             /* of a frame, without padding */
    bool is_bayer;
};

/* Returns the GenICam name of a format that is sent as it comes, or NULL for any other. */
const char *frame_native_format(const GstStructure *caps);

/* Prepares for samples with these caps. If they are new, it tells the user how they are sent. */
bool frame_layout_update(struct video_layout *layout, GstCaps *caps, struct error *error);
void frame_layout_clear(struct video_layout *layout);

/* Describes the frame that a buffer becomes, with its stride and its size in bytes. */
rim_frame frame_describe(const struct video_layout *layout, GstBuffer *buffer);

/* Copies or converts the buffer's pixels into `slot`, which has the described size. */
bool frame_fill(const struct video_layout *layout, GstBuffer *buffer, void *slot,
                struct error *error);
