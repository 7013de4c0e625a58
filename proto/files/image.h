/* A frame in memory: rows of little-endian samples, without padding. */
#pragma once

#include "proto/value/geometry.h"

/* Start with `limit` set and the rest zero. */
struct image {
    struct geometry geometry;
    void *pixels; /* image_clear frees them */
    size_t capacity;
    size_t limit;      /* the maximum size of a frame, in bytes */
    char *description; /* of a TIFF's page, or NULL; image_clear frees it */
};

struct palette {
    enum sample sample; /* of the colours: uint8 or uint16 */
    size_t count;
    uint16_t (*colours)[3];
};

/* Checks the size that a file declares, and allocates memory for it. The old pixels are not
 * kept. */
bool image_resize(struct image *image, uint64_t width, uint64_t height, enum sample sample,
                  int channels, struct error *error);

void image_clear(struct image *image);

/* Replaces indices by their colours: one channel if the whole palette is grey, else three. A
 * palette that only tints the values, as a green display table does, is not applied. */
bool image_apply_palette(struct image *image, const struct palette *palette, struct error *error);

/* Declares that the stored values have a camera's format. For a packed format, they are the packed
 * bytes. */
bool image_set_format(struct image *image, const struct encoding *format, struct error *error);

/* Returns sample number `index` of an array of any type. */
double sample_get(const void *samples, enum sample sample, size_t index);

/* Sets sample number `index` of an array of uint8 or uint16. */
static inline void sample_put(void *samples, enum sample sample, size_t index, unsigned value) {
    if (sample == SAMPLE_U8)
        ((uint8_t *)samples)[index] = (uint8_t)value;
    else
        ((uint16_t *)samples)[index] = (uint16_t)value;
}
