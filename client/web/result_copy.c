#include "client/web/result_copy.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "client/common/result_layout.h"
#include "proto/base/quantity.h"
#include "proto/files/recording.h"

#define EACH_INTEGER(f)                                                                            \
    f(SAMPLE_U8, uint8_t) f(SAMPLE_U16, uint16_t) f(SAMPLE_I16, int16_t) f(SAMPLE_U32, uint32_t)   \
        f(SAMPLE_I32, int32_t)
#define EACH_SAMPLE(f) EACH_INTEGER(f) f(SAMPLE_F32, float)

static const struct pixel *pixel_of(const struct result_copy *copy) {
    return &copy->header.header.geometry.encoding.pixel;
}

static void unpack_bits(struct result_copy *copy, const uint8_t *bits) {
    uint8_t *pixel = copy->pixels;
    for (int y = 0; y < copy->height; y++, bits += divide_up(copy->width, 8))
        for (int x = 0; x < copy->width; x++)
            *pixel++ = bits[x / 8] >> x % 8 & 1;
}

/* A stage after `pack` can change the type of its bytes, and they are then ordinary values. */
static bool holds_bits(const struct result_copy *copy) {
    int width = copy->header.annotations.packed_width;
    return width > 0 && pixel_of(copy)->sample == SAMPLE_U8 && pixel_of(copy)->channels == 1 &&
           divide_up(width, 8) == (size_t)copy->header.header.geometry.width;
}

bool result_copy_init(struct result_copy *copy, const rim_result *result, struct error *error) {
    const char *header = rim_result_header(result);
    struct geometry *geometry = &copy->header.header.geometry;
    *copy = (struct result_copy){.description = recording_describe(header, result->chain),
                                 .chain = must(strdup(result->chain)),
                                 .pixel_size = result_pixel_size(result)};
    if (!result_header_parse(header, strlen(header), &copy->header, error))
        return false;
    if (!copy->header.annotations.has_mapping)
        memcpy(copy->header.annotations.mapping, result->mapping, sizeof result->mapping);
    if (!holds_bits(copy))
        copy->header.annotations.packed_width = 0;
    int packed_width = copy->header.annotations.packed_width;
    copy->width = geometry->width = packed_width ? packed_width : geometry->width;
    copy->height = geometry->height;
    copy->channels = pixel_of(copy)->channels;
    size_t size = packed_width ? geometry_bytes(geometry) : result->size;
    if (!(copy->pixels = malloc(size + 1))) /* a table may have no rows */
        return FAIL(error, "no memory for a frame of %s", size_text(size).text);
    if (packed_width)
        unpack_bits(copy, result->pixels);
    else if (size)
        memcpy(copy->pixels, result->pixels, size);
    return true;
}

void result_copy_clear(struct result_copy *copy) {
    header_clear(&copy->header.header);
    free(copy->description);
    free(copy->chain);
    free(copy->pixels);
    *copy = (struct result_copy){0};
}

bool result_copy_is_image(const struct result_copy *copy) {
    return copy->pixels && !is_table(&copy->header.annotations);
}

static size_t index_of(const struct result_copy *copy, int x, int y) {
    return ((size_t)y * copy->width + x) * copy->channels;
}

void result_copy_read(const struct result_copy *copy, int x, int y, int count, float missing,
                      float *restrict samples) {
    size_t first = index_of(copy, x, y), length = (size_t)count * copy->channels;
    const void *pixels = copy->pixels;
#define READ(id, type)                                                                             \
    if (pixel_of(copy)->sample == (id))                                                            \
        for (size_t i = 0; i < length; i++)                                                        \
            samples[i] = (float)((const type *)pixels)[first + i];
    EACH_SAMPLE(READ)
    if (pixel_of(copy)->sample == SAMPLE_F32)
        for (size_t i = 0; i < length; i++)
            samples[i] = fabsf(samples[i]) <= FLT_MAX ? samples[i] : missing;
}

/* Each row is added up in types that are exact and can be vectorised. */
#define DEFINE_ADD_ROW(id, type)                                                                   \
    static void add_row_##type(const type *row, int length, type full,                             \
                               struct sample_totals *totals) {                                     \
        type min = row[0], max = row[0];                                                           \
        int64_t sum = 0;                                                                           \
        int saturated = 0;                                                                         \
        for (int i = 0; i < length; i++) {                                                         \
            min = MIN(min, row[i]);                                                                \
            max = MAX(max, row[i]);                                                                \
            sum += row[i];                                                                         \
            saturated += row[i] >= full;                                                           \
        }                                                                                          \
        *totals = (struct sample_totals){fmin(totals->min, min), fmax(totals->max, max),           \
                                         totals->sum + (double)sum, totals->count + length,        \
                                         totals->saturated + saturated};                           \
    }
EACH_INTEGER(DEFINE_ADD_ROW)

static void add_row_of_floats(const float *row, int length, struct sample_totals *totals) {
    float min = INFINITY, max = -INFINITY;
    double sum = 0;
    int count = 0;
#pragma omp simd reduction(min : min) reduction(max : max) reduction(+ : sum, count)
    for (int i = 0; i < length; i++) {
        bool is_finite = fabsf(row[i]) <= FLT_MAX;
        min = MIN(min, is_finite ? row[i] : INFINITY);
        max = MAX(max, is_finite ? row[i] : -INFINITY);
        sum += is_finite ? row[i] : 0;
        count += is_finite;
    }
    *totals = (struct sample_totals){fmin(totals->min, min), fmax(totals->max, max),
                                     totals->sum + sum, totals->count + count};
}

struct sample_totals result_copy_totals(const struct result_copy *copy) {
    struct sample_totals totals = {INFINITY, -INFINITY};
    int length = copy->width * copy->channels;
    double full = result_copy_type_max(copy);
    for (int y = 0; y < copy->height; y++) {
        size_t first = index_of(copy, 0, y);
#define ADD_ROW(id, type)                                                                          \
    if (pixel_of(copy)->sample == (id))                                                            \
        add_row_##type((const type *)copy->pixels + first, length, (type)full, &totals);
        EACH_INTEGER(ADD_ROW)
        if (pixel_of(copy)->sample == SAMPLE_F32)
            add_row_of_floats((const float *)copy->pixels + first, length, &totals);
    }
    return totals;
}

double result_copy_value(const struct result_copy *copy, int x, int y, int channel) {
#define VALUE(id, type)                                                                            \
    if (pixel_of(copy)->sample == (id))                                                            \
        return ((const type *)copy->pixels)[index_of(copy, x, y) + channel];
    EACH_SAMPLE(VALUE)
    return NAN;
}

double result_copy_type_max(const struct result_copy *copy) {
    static const double maxima[] = {UINT8_MAX,  UINT16_MAX, INT16_MAX,
                                    UINT32_MAX, INT32_MAX,  INFINITY};
    const struct pixel *pixel = pixel_of(copy);
    return pixel->depth ? ldexp(1, pixel->depth) - 1 : maxima[pixel->sample];
}
