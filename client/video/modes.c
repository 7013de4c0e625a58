#include "client/video/modes.h"

#include <math.h>

#include "client/video/frame.h"

/* For devices that offer a range, whose upper end is often far beyond the sensor. */
enum { DEFAULT_WIDTH = 1920, DEFAULT_HEIGHT = 1080, FASTEST_FPS = 1000 };

static const double FPS_TOLERANCE = 0.01; /* so that 30 also means 29.97 */

/* Returns one structure for each format, size and rate. Ranges are kept. */
static GstCaps *separate_modes(const GstCaps *offered) {
    GstCaps *modes = gst_caps_new_empty();
    for (unsigned i = 0; i < gst_caps_get_size(offered); i++) {
        const GstStructure *fields = gst_caps_get_structure(offered, i);
        GstStructure *mode = gst_structure_new_empty(gst_structure_get_name(fields));
        for (const char **key = (const char *[]){"format", "width", "height", "framerate", NULL};
             *key; key++)
            if (gst_structure_has_field(fields, *key))
                gst_structure_set_value(mode, *key, gst_structure_get_value(fields, *key));
        modes = gst_caps_merge_structure(modes, mode);
    }
    return gst_caps_normalize(modes);
}

static int side_of(const GstStructure *mode, const char *side) {
    int pixels = 0;
    gst_structure_get_int(mode, side, &pixels);
    return pixels;
}

static double fps_of(const GstStructure *mode) {
    int numerator = 0, denominator = 1;
    gst_structure_get_fraction(mode, "framerate", &numerator, &denominator);
    return (double)numerator / denominator;
}

static bool has_format(const GstStructure *mode, const struct encoding *wanted) {
    return g_strcmp0(frame_native_format(mode), format_name(wanted)) == 0;
}

/* Replaces the mode's ranges by the nearest values, and returns whether the mode then fits. */
static bool fit(GstStructure *mode, const struct arguments *arguments) {
    bool has_size = arguments->given[OPTION_SIZE];
    struct size_option size =
        has_size ? arguments->size : (struct size_option){DEFAULT_WIDTH, DEFAULT_HEIGHT};
    double fps = arguments->fps;
    int numerator = 0, denominator = 1;
    gst_util_double_to_fraction(fps ? fps : FASTEST_FPS, &numerator, &denominator);
    gst_structure_fixate_field_nearest_int(mode, "width", size.width);
    gst_structure_fixate_field_nearest_int(mode, "height", size.height);
    if (gst_structure_has_field(mode, "framerate"))
        gst_structure_fixate_field_nearest_fraction(mode, "framerate", numerator, denominator);
    return (!arguments->given[OPTION_FORMAT] || has_format(mode, &arguments->format)) &&
           (!has_size ||
            (side_of(mode, "width") == size.width && side_of(mode, "height") == size.height)) &&
           (!fps || fabs(fps_of(mode) - fps) <= FPS_TOLERANCE * fps);
}

/* Only uncompressed modes have a format. */
static bool is_better(const GstStructure *mode, const GstStructure *other) {
    int64_t area = (int64_t)side_of(mode, "width") * side_of(mode, "height");
    int64_t other_area = (int64_t)side_of(other, "width") * side_of(other, "height");
    if (area != other_area)
        return area > other_area;
    if (fps_of(mode) != fps_of(other))
        return fps_of(mode) > fps_of(other);
    return gst_structure_has_field(mode, "format") && !gst_structure_has_field(other, "format");
}

GstCaps *modes_choose(const GstCaps *offered, const struct arguments *arguments) {
    g_autoptr(GstCaps) modes = separate_modes(offered);
    const GstStructure *best = NULL;
    for (unsigned i = 0; i < gst_caps_get_size(modes); i++) {
        GstStructure *mode = gst_caps_get_structure(modes, i);
        if (gst_structure_has_field(mode, "width") && fit(mode, arguments) &&
            (!best || is_better(mode, best)))
            best = mode;
    }
    return best ? gst_caps_new_full(gst_structure_copy(best), NULL) : NULL;
}

static char *field_text(const GstStructure *mode, const char *key) {
    const GValue *value = gst_structure_get_value(mode, key);
    return value ? gst_value_serialize(value) : g_strdup("?");
}

char **modes_describe(const GstCaps *offered) {
    g_autoptr(GstCaps) modes = separate_modes(offered);
    char **lines = g_new0(char *, gst_caps_get_size(modes) + 1);
    for (unsigned i = 0; i < gst_caps_get_size(modes); i++) {
        const GstStructure *mode = gst_caps_get_structure(modes, i);
        const char *native = frame_native_format(mode);
        const char *format = gst_structure_get_string(mode, "format");
        g_autofree char *width = field_text(mode, "width"), *height = field_text(mode, "height");
        g_autofree char *fps =
            fps_of(mode) ? g_strdup_printf("%.4g", fps_of(mode)) : field_text(mode, "framerate");
        lines[i] =
            g_strdup_printf("%-14s %-11s %sx%s at %s frames/s", native ? native : "(converted)",
                            format ? format : gst_structure_get_name(mode), width, height, fps);
    }
    return lines;
}
