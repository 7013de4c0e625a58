/* Compresses a chunk as HDF5's filters would, so that they can read it. Any thread may call. */
#pragma once

#include "proto/base/base.h"

enum compression {
    COMPRESSION_NONE,
    COMPRESSION_BSLZ4,   /* the filter 32008: bitshuffle, then LZ4 */
    COMPRESSION_DEFLATE, /* the filters shuffle and deflate */
};

enum { FILTER_LZ4 = 32004, FILTER_BITSHUFFLE = 32008, BITSHUFFLE_WITH_LZ4 = 2 };

/* By enum compression, followed by NULL. */
extern const char *const compression_names[];

/* The most bytes that a chunk of `size` bytes can take when it is compressed. */
size_t chunk_bound(size_t size);

/* `element` is the size of a sample: 1, 2 or 4 bytes. Returns the compressed size, or 0 if there
 * was no memory. */
size_t chunk_compress(enum compression compression, const uint8_t *samples, size_t size,
                      size_t element, uint8_t *out);
