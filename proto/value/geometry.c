#include "proto/value/geometry.h"

#include <inttypes.h>
#include <stdio.h>

#include "proto/base/quantity.h"

/* Wider than the widest row, and small enough that no size overflows. */
enum { STRIDE_MAX = 1 << 24 };

bool geometry_init(struct geometry *geometry, uint64_t width, uint64_t height,
                   const struct encoding *encoding, uint64_t stride, struct error *error) {
    if (width < 1 || width > SIDE_MAX || height < 1 || height > SIDE_MAX)
        return FAIL(error,
                    "a frame of %" PRIu64 "x%" PRIu64
                    " is out of range; each side must be 1 to %s pixels",
                    width, height, grouped(SIDE_MAX).text);
    if (encoding_is_yuv(encoding) && width % 2)
        return FAIL(error,
                    "a %s frame cannot be %" PRIu64 " pixels wide, because each two pixels share "
                    "their colour; use an even width",
                    encoding_name(encoding), width);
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

static bool encoding_of_dtype(const char *dtype, uint64_t channels, struct encoding *encoding,
                              struct error *error) {
    if (channels > 1 && channels != 3)
        return FAIL(error,
                    "\"shape\" has %s channels; give 1 or 3 as its last number, or for 4 set "
                    "\"format\" to RGBa8 or BGRa8",
                    grouped(channels).text);
    *encoding = (struct encoding){.pixel.channels = channels == 3 ? 3 : 1};
    return dtype_parse(dtype, &encoding->pixel.sample, &encoding->big_endian, error);
}

static bool encoding_of_format(const char *format, const char *dtype, uint64_t channels,
                               struct encoding *encoding, struct error *error) {
    if (!format_parse(format, encoding, error))
        return false;
    /* Programs describe 4:2:2 by its two bytes a pixel, or by its three colours. */
    bool describes_yuv = encoding_is_yuv(encoding) && channels <= 3;
    if (channels && channels != (uint64_t)encoding_samples(encoding) && !describes_yuv)
        return FAIL(error, "\"shape\" has %s channels, but format %s has %d",
                    grouped(channels).text, format, encoding_samples(encoding));
    enum sample sample = encoding->pixel.sample;
    bool big_endian = false;
    if (dtype && !dtype_parse(dtype, &sample, &big_endian, error))
        return false;
    /* Packed pixels are sent from an array of bytes, and have no byte order. */
    if (sample != encoding->pixel.sample && !(encoding->packing && sample == SAMPLE_U8))
        return FAIL(error, "dtype %s contradicts format %s, which holds %s; leave one of them out",
                    dtype, format, sample_names[encoding->pixel.sample]);
    encoding->big_endian = big_endian && !encoding->packing;
    return true;
}

bool geometry_describe(struct geometry *geometry, const struct description *description,
                       struct error *error) {
    const char *dtype = description->dtype && *description->dtype ? description->dtype : NULL;
    const char *format = description->format && *description->format ? description->format : NULL;
    if (!dtype && !format)
        return FAIL(error,
                    "the header has no \"dtype\"; give one such as \"uint16\", or a \"format\"");
    struct encoding encoding;
    bool known = format ? encoding_of_format(format, dtype, description->channels, &encoding, error)
                        : encoding_of_dtype(dtype, description->channels, &encoding, error);
    return known && geometry_init(geometry, description->width, description->height, &encoding,
                                  description->stride, error);
}

static size_t pixel_bits_of_row(const struct geometry *geometry) {
    return (size_t)geometry->width * encoding_bits(&geometry->encoding);
}

bool geometry_equal(const struct geometry *a, const struct geometry *b) {
    return a->width == b->width && a->height == b->height && a->stride == b->stride &&
           encoding_equal(&a->encoding, &b->encoding);
}

size_t geometry_row_bits(const struct geometry *geometry) {
    return geometry->stride ? 8 * geometry->stride : pixel_bits_of_row(geometry);
}

size_t geometry_bytes(const struct geometry *geometry) {
    if (!geometry->height) /* a table without rows */
        return 0;
    size_t before_last_row = (size_t)(geometry->height - 1) * geometry_row_bits(geometry);
    return divide_up(before_last_row + pixel_bits_of_row(geometry), 8);
}

/* The size including the last row's padding, or the rest of the last group of packed pixels. */
static size_t padded_bytes(const struct geometry *geometry) {
    if (geometry->stride)
        return geometry->stride * (size_t)geometry->height;
    size_t bits = encoding_bits(&geometry->encoding), group_bits = bits;
    while (group_bits % 8)
        group_bits += bits;
    return round_up(geometry_bytes(geometry), group_bits / 8);
}

bool geometry_check_size(const struct geometry *geometry, size_t size, struct error *error) {
    size_t least = geometry_bytes(geometry), most = padded_bytes(geometry);
    if (size >= least && size <= most)
        return true;
    const char *advice = size < least       ? "the frame is truncated, or its header is wrong"
                         : geometry->stride ? "check \"shape\" and \"stride\""
                                            : "if rows are padded, set \"stride\"";
    return FAIL(error, "%s bytes expected for %dx%d %s, got %s; %s",
                grouped(geometry->stride ? most : least).text, geometry->width, geometry->height,
                encoding_name(&geometry->encoding), grouped(size).text, advice);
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
