#include "proto/files/image.h"

#include <stdlib.h>
#include <string.h>

#include "proto/base/quantity.h"

bool image_resize(struct image *image, uint64_t width, uint64_t height, enum sample sample,
                  int channels, struct error *error) {
    struct encoding encoding = {.pixel = {sample, channels}};
    if (!geometry_init(&image->geometry, width, height, &encoding, 0, error))
        return false;
    size_t bytes = geometry_bytes(&image->geometry);
    if (bytes > image->limit)
        return FAIL(
            error,
            "a frame of %dx%d %s takes %s, which exceeds the limit of %s; cut it into smaller ones",
            image->geometry.width, image->geometry.height, encoding_name(&encoding),
            size_text(bytes).text, size_text(image->limit).text);
    if (bytes <= image->capacity)
        return true;
    free(image->pixels);
    image->pixels = malloc(bytes);
    image->capacity = image->pixels ? bytes : 0;
    return image->pixels || FAIL(error, "no memory for a frame of %s", size_text(bytes).text);
}

void image_clear(struct image *image) {
    free(image->pixels);
    free(image->description);
    image->pixels = image->description = NULL;
    image->capacity = 0;
}

static bool is_grey(const struct palette *palette) {
    for (size_t i = 0; i < palette->count; i++) {
        const uint16_t *colour = palette->colours[i];
        if (colour[0] != colour[1] || colour[0] != colour[2])
            return false;
    }
    return true;
}

/* Returns whether the palette shows each value v as brightness v of one hue, such as (0, v, 0). */
static bool is_tint(const struct palette *palette) {
    if (palette->count != UINT8_MAX + 1)
        return false;
    const uint16_t *brightest = palette->colours[UINT8_MAX];
    for (size_t i = 0; i < 3 * palette->count; i++)
        if (palette->colours[i / 3][i % 3] != (brightest[i % 3] ? i / 3 : 0))
            return false;
    return brightest[0] || brightest[1] || brightest[2];
}

bool image_apply_palette(struct image *image, const struct palette *palette, struct error *error) {
    if (is_tint(palette))
        return true;
    const struct geometry *geometry = &image->geometry;
    int channels = is_grey(palette) ? 1 : 3;
    struct image coloured = {.limit = image->limit};
    if (!image_resize(&coloured, geometry->width, geometry->height, palette->sample, channels,
                      error))
        return false;
    for (size_t i = 0; i < (size_t)geometry->width * geometry->height; i++) {
        size_t index = (size_t)sample_get(image->pixels, geometry->encoding.pixel.sample, i);
        if (index >= palette->count) {
            image_clear(&coloured);
            return FAIL(error, "a pixel has colour %zu of a palette of %zu; the file is damaged",
                        index, palette->count);
        }
        for (int c = 0; c < channels; c++)
            sample_put(coloured.pixels, palette->sample, i * channels + c,
                       palette->colours[index][c]);
    }
    image_clear(image);
    *image = coloured;
    return true;
}

bool image_set_format(struct image *image, const struct encoding *format, struct error *error) {
    struct geometry *geometry = &image->geometry;
    const struct pixel *stored = &geometry->encoding.pixel;
    enum sample sample = format->packing ? SAMPLE_U8 : format->pixel.sample;
    if (stored->sample != sample || stored->channels != encoding_samples(format))
        return FAIL(error,
                    "--format %s needs %d-channel %s, but the file holds %d-channel %s; name a "
                    "format that fits",
                    format_name(format), encoding_samples(format), sample_names[sample],
                    stored->channels, sample_names[stored->sample]);
    size_t row = geometry_row_bits(geometry) / 8;
    return geometry_init(geometry, 8 * row / encoding_bits(format), geometry->height, format,
                         format->packing ? row : 0, error);
}

double sample_get(const void *samples, enum sample sample, size_t index) {
    /* Received pixels need not be aligned. */
    union {
        int16_t i16;
        uint32_t u32;
        int32_t i32;
        float f32;
    } value = {.u32 = 0};
    size_t size = sample_size(sample);
    memcpy(&value, (const char *)samples + index * size, size);
    switch (sample) {
    case SAMPLE_I16:
        return value.i16;
    case SAMPLE_I32:
        return value.i32;
    case SAMPLE_F32:
        return value.f32;
    default:
        return value.u32;
    }
}
