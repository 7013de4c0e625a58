/* A frame's size and layout. Untrusted sizes are validated here, once, and all other code trusts a
 * struct geometry that came from this module. Any thread may call. */
#pragma once

#include "proto/value/pixel.h"

enum { SIDE_MAX = 32768 };

struct geometry {
    int width, height; /* for a table, its columns and rows (see table.h) */
    struct encoding encoding;
    size_t stride; /* bytes from one row to the next, or 0 where rows follow without a gap */
};

/* Validates untrusted numbers, and fills `geometry` with them. */
bool geometry_init(struct geometry *geometry, uint64_t width, uint64_t height,
                   const struct encoding *encoding, uint64_t stride, struct error *error);

/* A frame as its producer describes it, not yet validated. Omitted values are zero, NULL or "". */
struct description {
    uint64_t width, height, channels, stride;
    const char *dtype, *format;
};

/* Like geometry_init, but from a description. Both leave `geometry` unchanged if they fail. */
bool geometry_describe(struct geometry *geometry, const struct description *description,
                       struct error *error);

bool geometry_equal(const struct geometry *a, const struct geometry *b);

/* Bits from one row to the next: packed rows need not start on a byte. */
size_t geometry_row_bits(const struct geometry *geometry);

/* Bytes from the first pixel to the end of the last. */
size_t geometry_bytes(const struct geometry *geometry);

/* Checks that `size` bytes fit this frame: its pixels, plus at most the padding of its last row. */
bool geometry_check_size(const struct geometry *geometry, size_t size, struct error *error);

/* A width and a height as people type them: "640x480". */
bool sides_parse(const char *text, int *width, int *height, struct error *error);
