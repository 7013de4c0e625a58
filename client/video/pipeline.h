/* Builds the GStreamer pipeline for a source: the source, a decoder and a sink. Only the main
 * thread may call. */
#pragma once

#include <gst/gst.h>

#include "client/video/operand.h"

enum source_state {
    SOURCE_RUNNING,
    SOURCE_ENDED,       /* a file or a pipeline has given its last frame */
    SOURCE_UNAVAILABLE, /* a live source is absent, busy or silent */
    SOURCE_REFUSED,     /* a live source is there, but cannot be used as it is */
    SOURCE_FAILED,      /* any other error */
    SOURCE_INVALID,     /* the pipeline is not written correctly */
};

/* The decoder is a decodebin and the sink is an appsink. They are not linked yet. */
struct video_pipeline {
    GstElement *bin, *decoder, *sink;
};

/* Sets `error` unless it returns SOURCE_RUNNING. The caller clears the pipeline in either case. */
enum source_state pipeline_build(struct video_pipeline *pipeline,
                                 const struct video_operand *operand,
                                 const struct arguments *arguments, struct error *error);

/* Stops the pipeline's threads, and frees it. */
void pipeline_clear(struct video_pipeline *pipeline);
