#include "client/video/pipeline.h"

#include "client/video/device.h"
#include "client/video/plugins.h"

enum { QUEUED_FRAMES_MAX = 8 };

/* A name or an address never enters this text. It is set as a property afterwards. RTSP uses TCP,
 * because a lost UDP packet would give a damaged frame that looks valid. */
static char *pipeline_text(const struct video_operand *operand) {
    static const char *const sources[] = {
        [OPERAND_FILE] = "filesrc name=source",
        [OPERAND_DEVICE] = "v4l2src name=source ! capsfilter name=mode",
        [OPERAND_ADDRESS] =
            "rtspsrc name=source protocols=tcp latency=0 ! application/x-rtp,media=video",
    };
    static const char ending[] = "! decodebin name=rimlight_decoder appsink name=rimlight_sink";
    if (operand->kind != OPERAND_PIPELINE)
        return g_strdup_printf("%s %s", sources[operand->kind], ending);
    g_autoptr(GRegex) own_sink = g_regex_new("!\\s*appsink\\b[^!]*$", G_REGEX_RAW, 0, NULL);
    g_autofree char *source = g_regex_replace_literal(own_sink, operand->text, -1, 0, "", 0, NULL);
    /* Without a queue, decodebin reads a filesrc directly, and ignores the caps that follow it. */
    return g_strdup_printf("%s ! queue name=rimlight max-size-buffers=2 %s", source, ending);
}

static GstElement *element_named(const struct video_pipeline *pipeline, const char *name) {
    return gst_bin_get_by_name(GST_BIN(pipeline->bin), name);
}

static enum source_state parse(struct video_pipeline *pipeline, const struct video_operand *operand,
                               struct error *error) {
    g_autofree char *text = pipeline_text(operand);
    g_autoptr(GstParseContext) context = gst_parse_context_new();
    g_autoptr(GError) failure = NULL;
    pipeline->bin = gst_parse_launch_full(text, context, GST_PARSE_FLAG_FATAL_ERRORS, &failure);
    if (pipeline->bin) {
        gst_object_ref_sink(pipeline->bin);
        pipeline->decoder = element_named(pipeline, "rimlight_decoder");
        pipeline->sink = element_named(pipeline, "rimlight_sink");
        return SOURCE_RUNNING;
    }
    g_auto(GStrv) missing = gst_parse_context_get_missing_elements(context);
    if (missing && failure->code == GST_PARSE_ERROR_NO_SUCH_ELEMENT) {
        plugins_report_element(*missing, error);
        return SOURCE_FAILED;
    }
    g_autofree char *cause = without_passwords(failure->message);
    error_set(error,
              "the pipeline is not valid: %s; write it as for gst-launch-1.0, but without a sink "
              "at its end",
              cause);
    return SOURCE_INVALID;
}

static enum source_state set_source(const struct video_pipeline *pipeline,
                                    const struct video_operand *operand,
                                    const struct arguments *arguments, struct error *error) {
    g_autoptr(GstElement) source = element_named(pipeline, "source");
    if (operand->kind == OPERAND_FILE || operand->kind == OPERAND_ADDRESS)
        g_object_set(source, "location", operand->text, NULL);
    if (operand->kind == OPERAND_DEVICE) {
        g_autoptr(GstElement) filter = element_named(pipeline, "mode");
        bool existed = g_file_test(operand->text, G_FILE_TEST_EXISTS);
        g_autoptr(GstCaps) mode =
            existed ? device_choose_mode(operand->text, arguments, error) : NULL;
        if (!existed)
            error_set(error, "there is no device %s", operand->shown);
        if (!mode)
            return existed ? SOURCE_REFUSED : SOURCE_UNAVAILABLE;
        g_object_set(source, "device", operand->text, NULL);
        g_object_set(filter, "caps", mode, NULL);
    }
    return SOURCE_RUNNING;
}

/* The sink takes every uncompressed format. If it took only those that the daemon reads, GStreamer
 * would choose the conversion, and might choose gray or fewer bits. */
enum source_state pipeline_build(struct video_pipeline *pipeline,
                                 const struct video_operand *operand,
                                 const struct arguments *arguments, struct error *error) {
    enum source_state state = parse(pipeline, operand, error);
    if (state != SOURCE_RUNNING)
        return state;
    g_autoptr(GstCaps) uncompressed = gst_caps_from_string("video/x-raw; video/x-bayer");
    g_object_set(pipeline->decoder, "caps", uncompressed, NULL);
    g_object_set(pipeline->sink, "caps", uncompressed, "sync", FALSE, "enable-last-sample", FALSE,
                 "max-buffers", QUEUED_FRAMES_MAX, NULL);
    return set_source(pipeline, operand, arguments, error);
}

void pipeline_clear(struct video_pipeline *pipeline) {
    if (pipeline->bin)
        gst_element_set_state(pipeline->bin, GST_STATE_NULL);
    gst_clear_object(&pipeline->sink);
    gst_clear_object(&pipeline->decoder);
    gst_clear_object(&pipeline->bin);
}
