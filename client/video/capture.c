#include "client/video/capture.h"

#include <gst/app/gstappsink.h>
#include <gst/base/gstbasesrc.h>
#include <gst/video/video.h>
#include <pthread.h>
#include <string.h>

#include "client/common/interrupt.h"
#include "client/video/plugins.h"
#include "proto/base/clock.h"

enum { DEFAULT_SILENCE_S = 10 };

struct video_capture {
    const struct video_operand *operand;
    struct video_pipeline pipeline;
    bool is_live;
    uint64_t origin_ns;
    double silence_limit_s, silence_s; /* silence is the time spent waiting for the next frame */

    pthread_mutex_t lock; /* guards the rest, which GStreamer's threads write */
    enum source_state state;
    struct error error;
    struct error missing_decoder;
    uint64_t next_index;
    uint64_t first_sequence, last_sequence; /* the source's own frame numbers, or NO_SEQUENCE */
};

static const uint64_t NO_SEQUENCE = GST_BUFFER_OFFSET_NONE;

/* Only the first outcome counts, because one error causes others. */
static void finish(struct video_capture *capture, enum source_state state,
                   const struct error *error) {
    pthread_mutex_lock(&capture->lock);
    if (capture->state == SOURCE_RUNNING) {
        capture->state = state;
        capture->error = *error;
    }
    pthread_mutex_unlock(&capture->lock);
}

/* Messages. These functions run on any of GStreamer's threads. */

/* `debug` has a line that names a place in GStreamer's code, and then often the actual cause. */
static struct error describe(const struct video_capture *capture, const GError *failure,
                             const char *debug) {
    const char *cause = debug ? strchr(debug, '\n') : NULL;
    g_autofree char *text = g_strconcat(failure->message, cause, NULL);
    g_autofree char *shown = without_passwords(text);
    g_auto(GStrv) lines = g_regex_split_simple("\\.?\\s*(?:\n|$)", shown, 0, 0);
    g_autofree char *joined = g_strjoinv(": ", lines);
    struct error error;
    error_set(&error, "%s: %s", capture->operand->shown, joined);
    return error;
}

/* A missing decoder is the cause of whatever error follows it. */
static void finish_without_video(struct video_capture *capture, struct error error) {
    pthread_mutex_lock(&capture->lock);
    if (*capture->missing_decoder.text && !capture->next_index)
        error = capture->missing_decoder;
    pthread_mutex_unlock(&capture->lock);
    finish(capture, SOURCE_REFUSED, &error);
}

static void on_error(struct video_capture *capture, GstMessage *message) {
    g_autoptr(GError) failure = NULL;
    g_autofree char *debug = NULL;
    gst_message_parse_error(message, &failure, &debug);
    struct error error = describe(capture, failure, debug);
    if (failure->domain != GST_RESOURCE_ERROR || failure->code == GST_RESOURCE_ERROR_SETTINGS) {
        error_set(&error, "%s; %s", error.text,
                  capture->operand->kind == OPERAND_FILE ? "check that it is a complete video file"
                                                         : "set GST_DEBUG=2 to see more");
        finish_without_video(capture, error);
    } else if (failure->code == GST_RESOURCE_ERROR_NOT_AUTHORIZED) {
        error_set(&error, "%s; check the user name and the password", error.text);
        finish(capture, SOURCE_REFUSED, &error);
    } else {
        finish(capture, SOURCE_UNAVAILABLE, &error);
    }
}

static void on_end(struct video_capture *capture) {
    enum operand_kind kind = capture->operand->kind;
    struct error error;
    error_set(&error, "%s has stopped sending", capture->operand->shown);
    finish(capture,
           kind == OPERAND_FILE || kind == OPERAND_PIPELINE ? SOURCE_ENDED : SOURCE_UNAVAILABLE,
           &error);
}

static void on_missing_plugin(struct video_capture *capture, GstMessage *message) {
    g_autoptr(GstCaps) caps = NULL;
    if (!gst_structure_get(gst_message_get_structure(message), "detail", GST_TYPE_CAPS, &caps,
                           NULL))
        return;
    pthread_mutex_lock(&capture->lock);
    plugins_report_decoder(gst_structure_get_name(gst_caps_get_structure(caps, 0)),
                           &capture->missing_decoder);
    pthread_mutex_unlock(&capture->lock);
}

/* The decoder has dropped a damaged frame. A live stream often begins between two key frames, and
 * the frames before the first key frame are not a loss. */
static void on_dropped_frame(struct video_capture *capture) {
    pthread_mutex_lock(&capture->lock);
    if (capture->next_index || !capture->is_live)
        capture->next_index++;
    pthread_mutex_unlock(&capture->lock);
}

static GstBusSyncReply on_message(GstBus *bus, GstMessage *message, void *user) {
    (void)bus;
    struct video_capture *capture = user;
    if (message->type == GST_MESSAGE_ERROR) {
        on_error(capture, message);
    } else if (message->type == GST_MESSAGE_EOS) {
        on_end(capture);
    } else if (gst_message_has_name(message, "missing-plugin")) {
        on_missing_plugin(capture, message);
    } else if (message->type == GST_MESSAGE_QOS && GST_IS_VIDEO_DECODER(message->src)) {
        on_dropped_frame(capture);
    }
    gst_message_unref(message);
    return GST_BUS_DROP;
}

/* Counting frames. These functions run on GStreamer's streaming threads. */

/* A source that numbers its frames, as a V4L2 driver does, shows what it has lost. The numbers are
 * read before the decoder, which discards them. */
static GstPadProbeReturn on_source_buffer(GstPad *pad, GstPadProbeInfo *info, void *user) {
    (void)pad;
    struct video_capture *capture = user;
    const GstBuffer *buffer = info->data;
    pthread_mutex_lock(&capture->lock);
    if (capture->is_live && buffer->offset_end == buffer->offset + 1)
        capture->last_sequence = buffer->offset;
    pthread_mutex_unlock(&capture->lock);
    return GST_PAD_PROBE_OK;
}

/* A frame gets its index before the sink's queue, so one that is dropped there leaves a gap. */
static GstPadProbeReturn on_decoded_buffer(GstPad *pad, GstPadProbeInfo *info, void *user) {
    (void)pad;
    struct video_capture *capture = user;
    GstBuffer *buffer = info->data = gst_buffer_make_writable(info->data);
    pthread_mutex_lock(&capture->lock);
    if (capture->first_sequence == NO_SEQUENCE)
        capture->first_sequence = capture->last_sequence;
    if (capture->last_sequence > capture->first_sequence)
        capture->next_index =
            MAX(capture->next_index, capture->last_sequence - capture->first_sequence);
    buffer->offset = capture->next_index++;
    pthread_mutex_unlock(&capture->lock);
    return GST_PAD_PROBE_OK;
}

/* Choosing the video stream. These functions run on GStreamer's streaming threads. */

/* Sound and subtitles are not decoded, so they need no plugins. */
static gboolean on_autoplug_continue(GstElement *decoder, GstPad *pad, GstCaps *caps, void *user) {
    (void)decoder, (void)pad, (void)user;
    return gst_caps_is_any(caps) || gst_caps_is_empty(caps) ||
           !g_regex_match_simple("^(audio|text|subpicture|closedcaption|meta)/",
                                 gst_structure_get_name(gst_caps_get_structure(caps, 0)), 0, 0);
}

/* The link fails for any stream but the first that is video. */
static void on_pad_added(GstElement *decoder, GstPad *pad, struct video_capture *capture) {
    (void)decoder;
    g_autoptr(GstPad) input = gst_element_get_static_pad(capture->pipeline.sink, "sink");
    gst_pad_link(pad, input);
}

static void on_no_more_pads(GstElement *decoder, struct video_capture *capture) {
    (void)decoder;
    g_autoptr(GstPad) input = gst_element_get_static_pad(capture->pipeline.sink, "sink");
    struct error error;
    error_set(&error, "%s holds no video; name a source that does", capture->operand->shown);
    if (!gst_pad_is_linked(input))
        finish_without_video(capture, error);
}

/* Starting and stopping */

static void add_probe(GstElement *element, GstPadProbeCallback callback, void *user) {
    g_autoptr(GstPad) pad = gst_element_get_static_pad(element, "sink");
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, callback, user, NULL);
}

static void connect_callbacks(struct video_capture *capture) {
    g_autoptr(GstBus) bus = gst_element_get_bus(capture->pipeline.bin);
    GstElement *decoder = capture->pipeline.decoder;
    gst_bus_set_sync_handler(bus, on_message, capture, NULL);
    g_signal_connect(decoder, "autoplug-continue", G_CALLBACK(on_autoplug_continue), NULL);
    g_signal_connect(decoder, "pad-added", G_CALLBACK(on_pad_added), capture);
    g_signal_connect(decoder, "no-more-pads", G_CALLBACK(on_no_more_pads), capture);
    add_probe(decoder, on_source_buffer, capture);
    add_probe(capture->pipeline.sink, on_decoded_buffer, capture);
}

static void note_live_element(const GValue *item, void *is_live) {
    void *element = g_value_get_object(item);
    if (GST_IS_BASE_SRC(element) && gst_base_src_is_live(element))
        *(bool *)is_live = true;
}

/* Pausing shows whether a pipeline is live, but only if its source can be opened. */
static void start(struct video_capture *capture, bool has_fps) {
    GstStateChangeReturn paused = gst_element_set_state(capture->pipeline.bin, GST_STATE_PAUSED);
    bool is_live = paused == GST_STATE_CHANGE_NO_PREROLL;
    g_autoptr(GstIterator) elements = gst_bin_iterate_recurse(GST_BIN(capture->pipeline.bin));
    gst_iterator_foreach(elements, note_live_element, &is_live);
    pthread_mutex_lock(&capture->lock);
    capture->is_live |= is_live;
    pthread_mutex_unlock(&capture->lock);
    gst_app_sink_set_drop(GST_APP_SINK(capture->pipeline.sink), capture->is_live);
    if (is_live && has_fps && capture->operand->kind == OPERAND_PIPELINE)
        finish(capture, SOURCE_INVALID,
               &(struct error){"--fps is not for a live pipeline; set the rate in the pipeline, as "
                               "in '... ! videorate ! video/x-raw,framerate=5/1'"});
    else if (paused == GST_STATE_CHANGE_FAILURE ||
             gst_element_set_state(capture->pipeline.bin, GST_STATE_PLAYING) ==
                 GST_STATE_CHANGE_FAILURE)
        finish(capture, SOURCE_REFUSED,
               &(struct error){"the pipeline did not start; set GST_DEBUG=2 to see why"});
}

struct video_capture *capture_create(const struct video_operand *operand,
                                     const struct arguments *arguments, uint64_t origin_ns) {
    struct video_capture *capture = g_new(struct video_capture, 1);
    *capture = (struct video_capture){
        operand,
        .is_live = operand->kind == OPERAND_DEVICE || operand->kind == OPERAND_ADDRESS,
        .origin_ns = origin_ns,
        .silence_limit_s =
            arguments->given[OPTION_TIMEOUT] ? arguments->timeout_ms / 1000.0 : DEFAULT_SILENCE_S,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .first_sequence = NO_SEQUENCE,
        .last_sequence = NO_SEQUENCE};
    capture->state = pipeline_build(&capture->pipeline, operand, arguments, &capture->error);
    if (capture->state == SOURCE_RUNNING) {
        connect_callbacks(capture);
        start(capture, arguments->given[OPTION_FPS]);
    }
    return capture;
}

void capture_destroy(struct video_capture *capture) {
    pipeline_clear(&capture->pipeline);
    pthread_mutex_destroy(&capture->lock);
    g_free(capture);
}

/* Reading frames */

static struct captured_frame frame_of_sample(const struct video_capture *capture,
                                             GstSample *sample) {
    const GstBuffer *buffer = gst_sample_get_buffer(sample);
    const GstSegment *segment = gst_sample_get_segment(sample);
    struct captured_frame frame = {sample, buffer->offset, clock_unix_ns(), GST_CLOCK_TIME_NONE,
                                   GST_BUFFER_DURATION_IS_VALID(buffer) ? buffer->duration : 0};
    if (segment->format != GST_FORMAT_TIME)
        return frame;
    frame.pts_ns = gst_segment_to_stream_time(segment, GST_FORMAT_TIME, buffer->pts);
    GstClockTime then = gst_segment_to_running_time(segment, GST_FORMAT_TIME, buffer->pts);
    GstClockTime now = gst_element_get_current_running_time(capture->pipeline.bin);
    if (GST_CLOCK_TIME_IS_VALID(then) && !capture->is_live)
        frame.time_ns = capture->origin_ns + then;
    else if (GST_CLOCK_TIME_IS_VALID(now) && then < now) /* RTP's times can run ahead */
        frame.time_ns -= now - then;
    return frame;
}

/* A network camera that loses its power or its cable does not close the connection. */
static void check_silence(struct video_capture *capture) {
    if (capture->operand->kind != OPERAND_ADDRESS || capture->silence_s < capture->silence_limit_s)
        return;
    struct error error;
    error_set(&error, "%s has sent no frame for %g s", capture->operand->shown,
              capture->silence_limit_s);
    finish(capture, SOURCE_UNAVAILABLE, &error);
}

enum source_state capture_next(struct video_capture *capture, struct captured_frame *frame,
                               struct error *error) {
    pthread_mutex_lock(&capture->lock);
    enum source_state state = capture->state;
    uint64_t next_index = capture->next_index;
    pthread_mutex_unlock(&capture->lock);
    GstClockTime timeout = state == SOURCE_RUNNING ? INTERRUPT_POLL_MS * GST_MSECOND : 0;
    double began = clock_seconds();
    GstSample *sample =
        capture->pipeline.sink
            ? gst_app_sink_try_pull_sample(GST_APP_SINK(capture->pipeline.sink), timeout)
            : NULL;
    *frame =
        sample ? frame_of_sample(capture, sample) : (struct captured_frame){.index = next_index};
    capture->silence_s = sample ? 0 : capture->silence_s + clock_seconds() - began;
    check_silence(capture);
    if (sample || state == SOURCE_RUNNING)
        return SOURCE_RUNNING;
    *error = capture->error;
    bool may_return = state == SOURCE_UNAVAILABLE || state == SOURCE_REFUSED;
    return may_return && !capture->is_live ? SOURCE_FAILED : state;
}
