#include "client/video/frame.h"

#include <string.h>

#include "client/common/terminal.h"
#include "proto/value/pixel.h"

/* GStreamer has Bayer formats of more than 8 bits from release 1.24. */
/* clang-format off */
#define BAYER(pattern, name)                                                                       \
    {pattern, name "8"},                                                                           \
    {pattern "10le", name "10"}, {pattern "10be", name "10"},                                      \
    {pattern "12le", name "12"}, {pattern "12be", name "12"},                                      \
    {pattern "14le", name "14"}, {pattern "14be", name "14"},                                      \
    {pattern "16le", name "16"}, {pattern "16be", name "16"}

static const struct {
    const char *gstreamer, *genicam;
} native_formats[] = {
    {"GRAY8", "Mono8"}, {"GRAY16_LE", "Mono16"}, {"GRAY16_BE", "Mono16"},
    {"RGB", "RGB8"}, {"RGBA", "RGBa8"}, {"RGBx", "RGBa8"},
    {"BGR", "BGR8"}, {"BGRA", "BGRa8"}, {"BGRx", "BGRa8"},
    {"RGBA64_LE", "RGBa16"}, {"RGBA64_BE", "RGBa16"},
    {"BGRA64_LE", "BGRa16"}, {"BGRA64_BE", "BGRa16"},
    {"YUY2", "YUV422_8"}, {"UYVY", "YUV422_8_UYVY"},
    BAYER("rggb", "BayerRG"), BAYER("grbg", "BayerGR"),
    BAYER("gbrg", "BayerGB"), BAYER("bggr", "BayerBG"),
};
/* clang-format on */

static const char *genicam_name(const char *format) {
    for (size_t i = 0; i < COUNT(native_formats); i++)
        if (g_strcmp0(format, native_formats[i].gstreamer) == 0)
            return native_formats[i].genicam;
    return NULL;
}

const char *frame_native_format(const GstStructure *caps) {
    return genicam_name(gst_structure_get_string(caps, "format"));
}

/* The format to convert to, which keeps the colour and every bit of the input. */
static GstVideoFormat output_format(const GstVideoInfo *input) {
    if (GST_VIDEO_INFO_IS_GRAY(input))
        return GST_VIDEO_FORMAT_GRAY16_LE;
    return input->finfo->bits > 8 ? GST_VIDEO_FORMAT_RGBA64_LE : GST_VIDEO_FORMAT_RGB;
}

static void prepare_converter(struct video_layout *layout) {
    const GstVideoInfo *input = &layout->input;
    GstVideoInfo *output = &layout->output;
    gst_video_info_set_interlaced_format(output, output_format(input), input->interlace_mode,
                                         input->width, input->height);
    output->fps_n = input->fps_n;
    output->fps_d = input->fps_d;
    layout->converter = gst_video_converter_new(
        input, output,
        gst_structure_new("options", GST_VIDEO_CONVERTER_OPT_DITHER_METHOD,
                          GST_TYPE_VIDEO_DITHER_METHOD, GST_VIDEO_DITHER_NONE, NULL));
}

/* The daemon reads 4:2:2 by the full-range equations of BT.601. */
static void warn_of_other_colorimetry(const GstVideoInfo *input) {
    const GstVideoColorimetry *colorimetry = &input->colorimetry;
    bool is_limited = colorimetry->range == GST_VIDEO_COLOR_RANGE_16_235;
    if (is_limited || colorimetry->matrix != GST_VIDEO_COLOR_MATRIX_BT601)
        say("this 4:2:2 video is not full-range BT.601, so %s; for true colours, give a pipeline "
            "that ends in 'videoconvert ! video/x-raw,format=RGB'",
            is_limited ? "black is 16 and white is 235" : "its hues are shifted");
}

static bool read_caps(struct video_layout *layout, GstCaps *caps, struct error *error) {
    const GstStructure *fields = gst_caps_get_structure(caps, 0);
    const char *arriving = gst_structure_get_string(fields, "format"), *sent = arriving;
    int width = 0, height = 0;
    layout->is_bayer = gst_structure_has_name(fields, "video/x-bayer");
    if (!gst_structure_get(fields, "width", G_TYPE_INT, &width, "height", G_TYPE_INT, &height,
                           NULL) ||
        width < 1 || height < 1 ||
        !(layout->is_bayer ? genicam_name(arriving) != NULL
                           : gst_video_info_from_caps(&layout->input, caps))) {
        g_autofree char *text = gst_caps_to_string(caps);
        return FAIL(
            error,
            "cannot read video of the type \"%s\"; give its width, its height and a known format",
            text);
    }
    bool is_yuv = !layout->is_bayer && GST_VIDEO_INFO_IS_YUV(&layout->input);
    if (!genicam_name(arriving) || (is_yuv && width % 2)) {
        prepare_converter(layout);
        sent = GST_VIDEO_INFO_NAME(&layout->output);
    }
    struct encoding encoding;
    const char *format = genicam_name(sent);
    if (!format_parse(format, &encoding, error))
        return false;
    bool big_endian = g_str_has_suffix(sent, "_BE") || g_str_has_suffix(sent, "be");
    layout->frame =
        (rim_frame){width, height, .format = format, .dtype = big_endian ? ">u2" : NULL};
    layout->row_bytes = (size_t)width * encoding_bits(&encoding) / 8;
    say("streaming %dx%d %s, %s %s", width, height, arriving,
        layout->converter ? "converted to" : "sent as", format);
    if (is_yuv && !layout->converter)
        warn_of_other_colorimetry(&layout->input);
    return true;
}

bool frame_layout_update(struct video_layout *layout, GstCaps *caps, struct error *error) {
    if (!caps)
        return FAIL(error, "the pipeline does not say what its frames hold; end it with caps such "
                           "as 'video/x-raw,format=GRAY8,width=640,height=480'");
    if (layout->caps && gst_caps_is_equal(layout->caps, caps))
        return true;
    frame_layout_clear(layout);
    layout->caps = gst_caps_ref(caps);
    return read_caps(layout, caps, error);
}

void frame_layout_clear(struct video_layout *layout) {
    gst_clear_caps(&layout->caps);
    g_clear_pointer(&layout->converter, gst_video_converter_free);
}

/* Caps do not give a mosaic's stride. GStreamer's elements pad its rows to 4 bytes and drivers pad
 * them as they like, so the stride is taken from the buffer's size where that is possible. */
static size_t stride_of(const struct video_layout *layout, GstBuffer *buffer) {
    const GstVideoMeta *meta = gst_buffer_get_video_meta(buffer);
    size_t size = gst_buffer_get_size(buffer), height = layout->frame.height;
    if (layout->converter)
        return (size_t)layout->output.stride[0];
    if (meta)
        return (size_t)meta->stride[0];
    if (!layout->is_bayer)
        return (size_t)layout->input.stride[0];
    return size % height ? round_up(layout->row_bytes, 4) : MAX(size / height, layout->row_bytes);
}

rim_frame frame_describe(const struct video_layout *layout, GstBuffer *buffer) {
    rim_frame frame = layout->frame;
    size_t stride = stride_of(layout, buffer);
    frame.stride = stride == layout->row_bytes ? 0 : (uint32_t)stride;
    frame.size =
        layout->converter ? layout->output.size : stride * (frame.height - 1) + layout->row_bytes;
    return frame;
}

static bool convert(const struct video_layout *layout, GstBuffer *buffer, void *slot) {
    GstVideoFrame input, output = {.info = layout->output, .data = {slot}};
    if ((!gst_buffer_get_video_meta(buffer) && gst_buffer_get_size(buffer) < layout->input.size) ||
        !gst_video_frame_map(&input, &layout->input, buffer, GST_MAP_READ))
        return false;
    gst_video_converter_frame(layout->converter, &input, &output);
    gst_video_frame_unmap(&input);
    return true;
}

static bool copy(const struct video_layout *layout, GstBuffer *buffer, void *slot) {
    const GstVideoMeta *meta = gst_buffer_get_video_meta(buffer);
    size_t offset = meta ? meta->offset[0] : 0, size = frame_describe(layout, buffer).size;
    return gst_buffer_extract(buffer, offset, slot, size) == size;
}

bool frame_fill(const struct video_layout *layout, GstBuffer *buffer, void *slot,
                struct error *error) {
    return (layout->converter ? convert : copy)(layout, buffer, slot) ||
           FAIL(error,
                "a buffer of %s does not hold a whole frame of %ux%u; check the pipeline's caps, "
                "or add a parser such as rawvideoparse",
                counted(gst_buffer_get_size(buffer), "byte").text, layout->frame.width,
                layout->frame.height);
}
