/* Decompresses LZ4, with or without bitshuffle, in the framing of HDF5's filters. Any thread may
 * call. */
#pragma once

#include "proto/dialects/dialect.h"

/* Checks that the framing declares `size` bytes of pixels and a valid block size. */
bool lz4_blocks_check(const struct payload *payload, size_t size, struct error *error);

/* The `decompress` function for a payload that has passed that check. An `element` of 0 means that
 * there is no bitshuffle. */
void *lz4_blocks_decompress(const struct payload *payload, const struct geometry *geometry,
                            struct error *error);

/* The same for data that is not a frame, and has `total` bytes. */
void *lz4_blocks_expand(const struct payload *payload, size_t total, struct error *error);

/* The `decompress` function for a single LZ4 block that has no framing. */
void *lz4_blocks_decompress_single(const struct payload *payload, const struct geometry *geometry,
                                   struct error *error);
