/* Runs a GStreamer pipeline from a source's start until its end or its first error. Only the main
 * thread may call. */
#pragma once

#include "client/video/pipeline.h"

struct video_capture;

struct captured_frame {
    GstSample *sample;    /* the caller unrefs it; NULL if no frame came */
    uint64_t index;       /* counts from 0, and includes the frames that were lost */
    uint64_t time_ns;     /* Unix time */
    uint64_t pts_ns;      /* the position in the stream, or GST_CLOCK_TIME_NONE */
    uint64_t duration_ns; /* 0 if it is not known */
};

/* Starts the source. capture_next reports any failure. A source that is not live has no time of
 * capture, so its time 0 becomes the Unix time `origin_ns`. `operand` must outlive the capture. */
struct video_capture *capture_create(const struct video_operand *operand,
                                     const struct arguments *arguments, uint64_t origin_ns);
void capture_destroy(struct video_capture *capture);

/* Waits up to INTERRUPT_POLL_MS for a frame. Sets `error` unless the source is running or has
 * ended. The frames that came before an error are returned first. At the end, the index is the
 * number of frames that there were. */
enum source_state capture_next(struct video_capture *capture, struct captured_frame *frame,
                               struct error *error);
