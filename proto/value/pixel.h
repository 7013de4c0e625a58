/* What a pixel holds, and how cameras store it. Any thread may call. */
#pragma once

#include "proto/base/base.h"

enum sample {
    SAMPLE_U8,
    SAMPLE_U16,
    SAMPLE_I16,
    SAMPLE_U32,
    SAMPLE_I32,
    SAMPLE_F32,
    SAMPLE_COUNT, /* of the types that an image can have */
    SAMPLE_F64,   /* only for tables */
};

/* Named, as GenICam does, by the first two pixels of the first row. */
enum mosaic { MOSAIC_NONE, MOSAIC_RG, MOSAIC_GR, MOSAIC_GB, MOSAIC_BG };

/* How pixels share bytes. */
enum packing {
    PACKING_NONE,
    PACKING_10P, /* GenICam's "p": one stream of bits, the lowest first */
    PACKING_12P,
    PACKING_14P,
    PACKING_10_PACKED, /* GigE Vision's "Packed": two pixels in three bytes, low bits in between */
    PACKING_12_PACKED,
    PACKING_YUYV, /* 4:2:2: two pixels in four bytes, which unpack to RGB or to their luma */
    PACKING_UYVY,
};

/* A pixel's values, once unpacked. */
struct pixel {
    enum sample sample;
    int channels; /* 1, or 3 for RGB */
    enum mosaic mosaic;
    int depth; /* 10, 12 or 14 where a uint16 is known to use only so many bits, else 0 */
};

/* How a pixel's values are stored. If only `pixel` is set, they are little-endian samples. */
struct encoding {
    struct pixel pixel;
    enum packing packing;
    bool reversed; /* BGR */
    bool alpha;    /* a fourth sample follows, and is ignored */
    bool big_endian;
};

/* numpy's names, indexed by enum sample. A NULL at SAMPLE_COUNT ends the list of image types. */
extern const char *const sample_names[];

size_t sample_size(enum sample sample);

/* Parses numpy's name or code: "uint16", ">u2". */
bool dtype_parse(const char *text, enum sample *sample, bool *big_endian, struct error *error);

/* numpy's name, or its code if the sample is big-endian. */
const char *dtype_name(enum sample sample, bool big_endian);

/* A GenICam name such as "Mono12p", or an older name for the same layout. */
bool format_parse(const char *text, struct encoding *encoding, struct error *error);

/* The GenICam name, ignoring the byte order, or NULL if none fits. */
const char *format_name(const struct encoding *encoding);

/* For messages: the format if it says more than the dtype does, else the dtype. */
const char *encoding_name(const struct encoding *encoding);

bool encoding_equal(const struct encoding *a, const struct encoding *b);

bool encoding_is_yuv(const struct encoding *encoding);

/* Samples stored for each pixel, alpha included. It is 1 where pixels share bytes. */
int encoding_samples(const struct encoding *encoding);

/* Bits stored for each pixel. */
size_t encoding_bits(const struct encoding *encoding);
