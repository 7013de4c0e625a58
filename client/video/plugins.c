#include "client/video/plugins.h"

#include <glib.h>

/* Each pattern matches the start of the names of common elements and media types. */
static const struct {
    const char *pattern, *packages;
} providers[] = {
    {"app(sink|src)|decodebin|uri(decode|source)bin|video(convert|rate|scale|testsrc)|"
     "rawvideoparse|tcp|ogg|theora|(application|video)/ogg|video/x-theora",
     "gstreamer1.0-plugins-base"},
    {"v4l2|rtsp|rtp|udp|souphttp|ximagesrc|multifile|jpeg(dec|enc)|png|vp[89](dec|enc)|qt|avi|"
     "matroska|deinterlace|video(crop|flip)|image/(jpeg|png)|application/x-(rtp|3gp)|"
     "video/(quicktime|webm|x-(matroska|msvideo|flv|vp[89]|dv))",
     "gstreamer1.0-plugins-good"},
    {"h26[45]parse|jpegparse|tsdemux|bayer2rgb|rgb2bayer|srt|rtmp|decklink|dc1394|y4mdec|"
     "application/(mxf|x-yuv4mpeg)|video/(mpegts|x-av1)",
     "gstreamer1.0-plugins-bad"},
    {"x264enc|asfdemux|video/x-ms-asf", "gstreamer1.0-plugins-ugly"},
    {"libcamerasrc", "gstreamer1.0-libcamera"},
    {"pipewiresrc", "gstreamer1.0-pipewire"},
    {"avdec_|avenc_", "gstreamer1.0-libav"},
    /* libav decodes most other video, often only behind a parser from plugins-bad. */
    {"video/", "gstreamer1.0-libav gstreamer1.0-plugins-bad"},
};

static void report(const char *what, const char *name, struct error *error) {
    for (size_t i = 0; i < COUNT(providers); i++) {
        if (g_regex_match_simple(providers[i].pattern, name, G_REGEX_ANCHORED, 0)) {
            error_set(error, "GStreamer has no %s \"%s\"; install it with `sudo apt install %s`",
                      what, name, providers[i].packages);
            return;
        }
    }
    error_set(error,
              "GStreamer has no %s \"%s\"; if that is what you meant, look for its package with "
              "`apt search gstreamer1.0-`",
              what, name);
}

void plugins_report_element(const char *element, struct error *error) {
    report("element", element, error);
}

void plugins_report_decoder(const char *media_type, struct error *error) {
    report("decoder for", media_type, error);
}
