/* Compresses chunks on several threads, and hands them back in their order. Only one thread may
 * call, and the handlers run on that thread. */
#pragma once

#include "client/hdf5/chunk_codec.h"

struct compressor;

/* `size` is 0 if there was no memory. The bytes are valid only during the call. */
typedef void chunk_handler(void *context, const void *chunk, size_t size);

/* With COMPRESSION_NONE it starts no thread, and hands each chunk back at once, without a copy. */
struct compressor *compressor_create(enum compression compression);

/* Discards the unfinished chunks. Accepts NULL. */
void compressor_destroy(struct compressor *compressor);

enum compression compressor_kind(const struct compressor *compressor);

/* Copies the samples. If the threads are all busy, it waits for the oldest chunk. */
void compressor_add(struct compressor *compressor, const void *samples, size_t size, size_t element,
                    chunk_handler *handler, void *context);

/* Hands back all chunks. */
void compressor_finish(struct compressor *compressor);
