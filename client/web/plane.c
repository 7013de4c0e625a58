#include "client/web/plane.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "proto/base/quantity.h"
#include "proto/files/recording.h"

#define EACH_SAMPLE(f)                                                                             \
    f(SAMPLE_U8, uint8_t) f(SAMPLE_U16, uint16_t) f(SAMPLE_I16, int16_t) f(SAMPLE_U32, uint32_t)   \
        f(SAMPLE_I32, int32_t) f(SAMPLE_F32, float)

static const struct pixel *pixel_of(const struct plane *plane) {
    return &plane->header.header.geometry.encoding.pixel;
}

static void unpack_bits(struct plane *plane, const uint8_t *bits) {
    uint8_t *pixel = plane->pixels;
    for (int y = 0; y < plane->height; y++, bits += divide_up(plane->width, 8))
        for (int x = 0; x < plane->width; x++)
            *pixel++ = bits[x / 8] >> x % 8 & 1;
}

/* A stage after `pack` can change the type of its bytes, and they are then ordinary values. */
static bool holds_bits(const struct plane *plane) {
    int width = plane->header.annotations.packed_width;
    return width > 0 && pixel_of(plane)->sample == SAMPLE_U8 && pixel_of(plane)->channels == 1 &&
           divide_up(width, 8) == (size_t)plane->header.header.geometry.width;
}

bool plane_copy(struct plane *plane, const rim_result *result, struct error *error) {
    const char *header = rim_result_header(result);
    struct geometry *geometry = &plane->header.header.geometry;
    *plane = (struct plane){.description = recording_describe(header, result->chain)};
    if (!result_header_parse(header, strlen(header), &plane->header, error))
        return false;
    if (!holds_bits(plane))
        plane->header.annotations.packed_width = 0;
    int packed_width = plane->header.annotations.packed_width;
    plane->width = geometry->width = packed_width ? packed_width : geometry->width;
    plane->height = geometry->height;
    plane->channels = pixel_of(plane)->channels;
    size_t size = geometry_bytes(geometry);
    if (!(plane->pixels = malloc(size)))
        return FAIL(error, "no memory for a frame of %s", size_text(size).text);
    if (packed_width)
        unpack_bits(plane, result->pixels);
    else
        memcpy(plane->pixels, result->pixels, size);
    return true;
}

void plane_clear(struct plane *plane) {
    header_clear(&plane->header.header);
    free(plane->description);
    free(plane->pixels);
    *plane = (struct plane){0};
}

static size_t index_of(const struct plane *plane, int x, int y) {
    return ((size_t)y * plane->width + x) * plane->channels;
}

void plane_read(const struct plane *plane, int x, int y, int count, float *restrict samples) {
    size_t first = index_of(plane, x, y), length = (size_t)count * plane->channels;
    const void *pixels = plane->pixels;
#define READ(id, type)                                                                             \
    if (pixel_of(plane)->sample == (id))                                                           \
        for (size_t i = 0; i < length; i++)                                                        \
            samples[i] = (float)((const type *)pixels)[first + i];
    EACH_SAMPLE(READ)
    if (pixel_of(plane)->sample == SAMPLE_F32)
        for (size_t i = 0; i < length; i++)
            samples[i] = fabsf(samples[i]) <= FLT_MAX ? samples[i] : 0;
}

double plane_value(const struct plane *plane, int x, int y, int channel) {
#define VALUE(id, type)                                                                            \
    if (pixel_of(plane)->sample == (id))                                                           \
        return ((const type *)plane->pixels)[index_of(plane, x, y) + channel];
    EACH_SAMPLE(VALUE)
    return NAN;
}

double plane_ceiling(const struct plane *plane) {
    static const double ceilings[] = {UINT8_MAX,  UINT16_MAX, INT16_MAX,
                                      UINT32_MAX, INT32_MAX,  INFINITY};
    const struct pixel *pixel = pixel_of(plane);
    return pixel->depth ? ldexp(1, pixel->depth) - 1 : ceilings[pixel->sample];
}
