/* LZ4, alone or after bitshuffle, in the framing of HDF5's filters. Any thread may call. */
#pragma once

#include "proto/dialects/dialect.h"

/* Whether the framing says that it unpacks to `size` bytes, and could. */
bool lz4_blocks_check(const struct payload *payload, size_t size, struct error *error);

/* A payload's `unpack`, once that has passed. An `element` of 0 means no bitshuffle. */
void *lz4_blocks_decompress(const struct payload *payload, const struct geometry *geometry,
                            struct error *error);

/* A payload's `unpack` for a single LZ4 block that has no framing. */
void *lz4_blocks_decompress_single(const struct payload *payload, const struct geometry *geometry,
                                   struct error *error);
