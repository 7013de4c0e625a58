#include "client/camera/frame.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "client/camera/chunks.h"

/* A camera without the feature counts as having that value. */
static bool feature_is(ArvCamera *camera, const char *feature, const char *value) {
    const char *actual = arv_camera_get_string(camera, feature, NULL);
    return !actual || strcmp(actual, value) == 0;
}

static double number_or_nan(ArvCamera *camera, double (*get)(ArvCamera *, GError **)) {
    g_autoptr(GError) failure = NULL;
    double number = get(camera, &failure);
    return failure ? NAN : number;
}

void frame_settings_read(struct frame_settings *settings, ArvCamera *camera, GError **failure) {
    bool fixed_exposure =
        feature_is(camera, "ExposureAuto", "Off") && feature_is(camera, "ExposureMode", "Timed");
    bool fixed_gain = feature_is(camera, "GainAuto", "Off");
    *settings = (struct frame_settings){
        .pixel_bits = ARV_PIXEL_FORMAT_BIT_PER_PIXEL(arv_camera_get_pixel_format(camera, NULL)),
        .exposure_us = fixed_exposure ? number_or_nan(camera, arv_camera_get_exposure_time) : NAN,
        .gain = fixed_gain ? number_or_nan(camera, arv_camera_get_gain) : NAN,
        .chunk_parser = arv_camera_create_chunk_parser(camera),
        .big_endian_chunks = arv_camera_is_gv_device(camera),
    };
    arv_camera_get_region(camera, &settings->x, &settings->y, &settings->width, &settings->height,
                          NULL);
    const char *format = arv_camera_get_pixel_format_as_string(camera, failure);
    snprintf(settings->format, sizeof settings->format, "%s", format ? format : "");
}

void frame_settings_clear(struct frame_settings *settings) {
    g_clear_object(&settings->chunk_parser);
}

/* Where a buffer's image is, on the sensor and in memory. */
struct buffer_image {
    int x, y, width, height;
    size_t stride, size;
    const void *pixels; /* NULL if the buffer has too few */
};

static struct buffer_image image_of_header(ArvBuffer *buffer) {
    struct buffer_image image = {0};
    int padding = 0;
    size_t available = 0;
    arv_buffer_get_image_region(buffer, &image.x, &image.y, &image.width, &image.height);
    arv_buffer_get_image_padding(buffer, &padding, NULL);
    size_t row_bits = (size_t)image.width *
                      ARV_PIXEL_FORMAT_BIT_PER_PIXEL(arv_buffer_get_image_pixel_format(buffer));
    image.stride = padding ? divide_up(row_bits, 8) + padding : 0;
    image.size = padding ? image.stride * image.height : divide_up(row_bits * image.height, 8);
    const char *start = arv_buffer_get_data(buffer, NULL);
    const char *pixels = arv_buffer_get_image_data(buffer, &available);
    image.pixels = pixels == start || available >= image.size ? pixels : NULL;
    return image;
}

/* A plain chunk payload has no header that describes its image. */
static struct buffer_image image_of_chunks(const struct frame_settings *settings,
                                           ArvBuffer *buffer) {
    struct buffer_image image = {settings->x, settings->y, settings->width, settings->height};
    image.size = divide_up((size_t)image.width * image.height * settings->pixel_bits, 8);
    size_t size = 0;
    const void *payload = arv_buffer_get_data(buffer, &size);
    image.pixels = chunks_find_image(payload, size, settings->big_endian_chunks, image.size);
    return image;
}

static struct buffer_image find_image(const struct frame_settings *settings, ArvBuffer *buffer) {
    switch (arv_buffer_get_payload_type(buffer)) {
    case ARV_BUFFER_PAYLOAD_TYPE_IMAGE:
    case ARV_BUFFER_PAYLOAD_TYPE_EXTENDED_CHUNK_DATA:
    case ARV_BUFFER_PAYLOAD_TYPE_MULTIPART:
        return image_of_header(buffer);
    case ARV_BUFFER_PAYLOAD_TYPE_CHUNK_DATA:
        return image_of_chunks(settings, buffer);
    default:
        return (struct buffer_image){0};
    }
}

/* Returns the value in the buffer's chunk, or `setting` if the buffer has no such chunk. */
static double chunk_or(const struct frame_settings *settings, ArvBuffer *buffer, const char *chunk,
                       double setting) {
    if (!settings->chunk_parser || !arv_buffer_has_chunks(buffer))
        return setting;
    g_autoptr(GError) failure = NULL;
    double number =
        arv_chunk_parser_get_float_value(settings->chunk_parser, buffer, chunk, &failure);
    return failure ? setting : number;
}

static void add_number(struct frame_meta *meta, const char *key, double number) {
    size_t used = strlen(meta->text);
    if (isfinite(number))
        snprintf(meta->text + used, sizeof meta->text - used, ",\"%s\":%.9g", key, number);
}

static void write_meta(const struct frame_settings *settings, ArvBuffer *buffer,
                       const struct buffer_image *image, struct frame_meta *meta) {
    snprintf(meta->text, sizeof meta->text,
             "{\"camera_id\":%" PRIu64 ",\"camera_ticks\":%" PRIu64
             ",\"roi\":{\"x\":%d,\"y\":%d,\"width\":%d,\"height\":%d}",
             arv_buffer_get_frame_id(buffer), arv_buffer_get_timestamp(buffer), image->x, image->y,
             image->width, image->height);
    add_number(meta, "exposure_us",
               chunk_or(settings, buffer, "ChunkExposureTime", settings->exposure_us));
    add_number(meta, "gain", chunk_or(settings, buffer, "ChunkGain", settings->gain));
    g_strlcat(meta->text, "}", sizeof meta->text);
}

bool frame_of_buffer(const struct frame_settings *settings, ArvBuffer *buffer, void *slot,
                     rim_frame *frame, struct frame_meta *meta, struct error *error) {
    struct buffer_image image = find_image(settings, buffer);
    if (!image.pixels || !image.size)
        return FAIL(error,
                    "the camera sent a payload of type %d that holds no plain image; turn its "
                    "compression off, or its chunks with ChunkModeActive=false",
                    arv_buffer_get_payload_type(buffer));
    write_meta(settings, buffer, &image, meta); /* first, as moving the pixels overwrites chunks */
    if (image.pixels != slot)
        memmove(slot, image.pixels, image.size);
    *frame = (rim_frame){image.width,
                         image.height,
                         .stride = image.stride,
                         .format = settings->format,
                         .meta = meta->text,
                         .time_ns = arv_buffer_get_system_timestamp(buffer),
                         .size = image.size};
    return true;
}
