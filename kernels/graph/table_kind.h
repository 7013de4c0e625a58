/* How a measuring stage's table is made. Its kernels write a measurement, such as integer sums, to
 * their `output`. The host downloads that, and does the last arithmetic in double precision, which
 * not every device has. Any thread may call. */
#pragma once

#include "kernels/graph/option.h"
#include "kernels/graph/step.h"
#include "proto/value/table.h"

struct table_context {
    const struct value *values; /* the stage's options */
    struct pixel pixel;         /* of the image that it measures */
    struct extent extent;       /* of that image */
    const struct target *target;
    double pixel_size;         /* from the option `pixel`; 1 without it */
    struct work_layout layout; /* of the stage's BUFFER_LAYOUT, if it has one */
    double level;              /* for `finish` only: the header's level, if the stage has one */
};

/* A measurement is a head of fixed size. With `record_bytes`, the head begins with a uint that
 * counts the records found, and the first `rows` of those records follow it. Only those are
 * downloaded. */
struct table_size {
    size_t rows; /* the most that the table can have */
    size_t head_bytes, record_bytes;
};

struct table_kind {
    const char *columns; /* with a space between the names */
    enum sample sample;  /* SAMPLE_F64 or SAMPLE_F32 */

    /* May refuse the frame, for example because a window lies outside it. */
    bool (*size)(const struct table_context *context, struct table_size *size, struct error *error);

    /* Writes the rows, at most as many as `size` allowed, and returns how many there would be
     * without that limit. It runs on a thread that all streams share, so it should take only a few
     * operations for each row. */
    uint64_t (*finish)(const struct table_context *context, const void *measurement, void *rows);
};

/* clang-format off */
#define PIXEL_SIZE_OPTION \
    {"pixel", "the size of a pixel, by which positions and lengths are multiplied", OPTION_LENGTH, "none", 1e-12, 1e12, .live = true}
/* clang-format on */

/* A position, and a difference of positions, from the pixels that the stage sees to the table's
 * coordinates: those of the original frame, times the pixel size. They are inline because calls
 * would take most of the time for a long table. */
static inline struct point table_position(const struct table_context *context, struct point seen) {
    struct point point = mapping_to_original(&context->extent.mapping, seen);
    return (struct point){point.x * context->pixel_size, point.y * context->pixel_size};
}

static inline struct point table_vector(const struct table_context *context, struct point seen) {
    struct point vector = mapping_vector(&context->extent.mapping, seen);
    return (struct point){vector.x * context->pixel_size, vector.y * context->pixel_size};
}

/* Defines a struct for the host, and keeps its text so that a kernel can define the same. */
#define SHARED_STRUCT(tag, ...)                                                                    \
    struct tag __VA_ARGS__;                                                                        \
    static const char fields_of_##tag[] = #__VA_ARGS__

/* Lets a step's source define that struct with `struct tag FIELDS_OF_tag;`. */
#define STEP_SHARE_STRUCT(step, tag) step_define(step, "FIELDS_OF_" #tag, "%s", fields_of_##tag)
