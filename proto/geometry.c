#include "proto/geometry.h"

#include <stdio.h>

#include <inttypes.h>

#include "proto/quantity.h"

/* Wider than the widest row, and small enough that no size overflows. */
enum { STRIDE_MAX = 1 << 24 };

bool geometry_init(struct geometry *geometry, uint64_t width, uint64_t height,
                   const struct encoding *encoding, uint64_t stride, struct error *error) {
    if (width < 1 || width > SIDE_MAX || height < 1 || height > SIDE_MAX)
        return FAIL(
            error, "a frame of %" PRIu64 "x%" PRIu64 " is past the limit; sides are 1 to %s pixels",
            width, height, grouped(SIDE_MAX).text);
    size_t row = divide_up(width * encoding_bits(encoding), 8);
    size_t unit = encoding->packing ? 1 : sample_size(encoding->pixel.sample);
    if (stride && (stride < row || stride > STRIDE_MAX || stride % unit))
        return FAIL(error,
                    "\"stride\" %s does not fit rows of %" PRIu64 " %s pixels; give the bytes from "
                    "one row to the next, a multiple of %zu from %s to %s",
                    grouped(stride).text, width, encoding_name(encoding), unit, grouped(row).text,
                    grouped(STRIDE_MAX).text);
    *geometry = (struct geometry){(int)width, (int)height, *encoding, stride};
    return true;
}

static size_t pixel_bits_of_row(const struct geometry *geometry) {
    return (size_t)geometry->width * encoding_bits(&geometry->encoding);
}

size_t geometry_row_bits(const struct geometry *geometry) {
    return geometry->stride ? 8 * geometry->stride : pixel_bits_of_row(geometry);
}

size_t geometry_bytes(const struct geometry *geometry) {
    size_t before_last_row = (size_t)(geometry->height - 1) * geometry_row_bits(geometry);
    return divide_up(before_last_row + pixel_bits_of_row(geometry), 8);
}

/* With the last row's padding, or with the rest of the last group of packed pixels. */
static size_t padded_bytes(const struct geometry *geometry) {
    static const size_t group[] = {
        [PACKING_NONE] = 1, [PACKING_10P] = 5, [PACKING_12P] = 3, [PACKING_12_PACKED] = 3};
    if (geometry->stride)
        return geometry->stride * (size_t)geometry->height;
    return round_up(geometry_bytes(geometry), group[geometry->encoding.packing]);
}

bool geometry_check_size(const struct geometry *geometry, size_t size, struct error *error) {
    size_t least = geometry_bytes(geometry), most = padded_bytes(geometry);
    if (size >= least && size <= most)
        return true;
    const char *cure = size < least       ? "the frame is truncated, or its header is wrong"
                       : geometry->stride ? "check \"shape\" and \"stride\""
                                          : "if rows are padded, set \"stride\"";
    return FAIL(error, "%s bytes expected for %dx%d %s, got %s; %s",
                grouped(geometry->stride ? most : least).text, geometry->width, geometry->height,
                encoding_name(&geometry->encoding), grouped(size).text, cure);
}

bool sides_parse(const char *text, int *width, int *height, struct error *error) {
    char digits[2][16];
    int end = 0;
    if (sscanf(text, "%15[0-9]%*1[xX]%15[0-9]%n", digits[0], digits[1], &end) != 2 || text[end])
        return FAIL(error, "\"%.64s\" is not a width and a height; write them like 640x480", text);
    int64_t sides[2] = {0};
    bool ok = integer_parse(digits[0], 1, SIDE_MAX, &sides[0], error) &&
              integer_parse(digits[1], 1, SIDE_MAX, &sides[1], error);
    *width = (int)sides[0];
    *height = (int)sides[1];
    return ok;
}
