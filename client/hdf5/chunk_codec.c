#include "client/hdf5/chunk_codec.h"

#include <endian.h>
#include <libdeflate.h>
#include <lz4.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

const char *const compression_names[] = {"none", "bslz4", "deflate", NULL};

enum { BLOCK_BYTES = 8192 }; /* bitshuffle's default, which every reader expects */

size_t chunk_bound(size_t size) {
    return size + size / 64 + 1024;
}

static inline void split_bytes(const uint8_t *restrict samples, size_t count, size_t element,
                               uint8_t *restrict planes) {
    for (size_t i = 0; i < count; i++)
        for (size_t byte = 0; byte < element; byte++)
            planes[byte * count + i] = samples[i * element + byte];
}

/* Returns the first bytes of all samples, then their second bytes, and so on. */
static const uint8_t *shuffle_bytes(const uint8_t *samples, size_t size, size_t element,
                                    uint8_t *planes) {
    if (element == 2)
        split_bytes(samples, size / 2, 2, planes);
    else if (element == 4)
        split_bytes(samples, size / 4, 4, planes);
    return element == 1 ? samples : planes;
}

/* Makes eight rows, one for each bit of the plane's bytes. `count` is a multiple of 8. */
static void shuffle_bits(const uint8_t *plane, size_t count, uint8_t *rows) {
    size_t done = 0, row = count / 8;
#ifdef __SSE2__
    for (; done + 32 <= count; done += 32) {
        __m128i low = _mm_loadu_si128((const __m128i *)(plane + done));
        __m128i high = _mm_loadu_si128((const __m128i *)(plane + done + 16));
        for (size_t bit = 8; bit--; low = _mm_add_epi8(low, low), high = _mm_add_epi8(high, high)) {
            uint32_t bits = _mm_movemask_epi8(low) | (uint32_t)_mm_movemask_epi8(high) << 16;
            memcpy(rows + bit * row + done / 8, &bits, sizeof bits);
        }
    }
#endif
    for (; done < count; done += 8) {
        for (size_t bit = 0; bit < 8; bit++) {
            unsigned bits = 0;
            for (size_t i = 0; i < 8; i++)
                bits |= (plane[done + i] >> bit & 1U) << i;
            rows[bit * row + done / 8] = (uint8_t)bits;
        }
    }
}

static uint8_t *put_length(uint8_t *out, size_t length) {
    return mempcpy(out, &(uint32_t){htobe32((uint32_t)length)}, sizeof(uint32_t));
}

/* proto/dialects/lz4_blocks.c describes the framing. */
static size_t compress_bslz4(const uint8_t *samples, size_t size, size_t element, uint8_t *out) {
    uint8_t *end = put_length(mempcpy(out, &(uint64_t){htobe64(size)}, 8), BLOCK_BYTES);
    size_t whole = size - size % (8 * element);
    uint8_t buffer[BLOCK_BYTES] = {0}, rows[BLOCK_BYTES];
    for (size_t done = 0; done < whole; done += BLOCK_BYTES) {
        size_t bytes = MIN(BLOCK_BYTES, whole - done), count = bytes / element;
        const uint8_t *planes = shuffle_bytes(samples + done, bytes, element, buffer);
        for (size_t byte = 0; byte < element; byte++)
            shuffle_bits(planes + byte * count, count, rows + byte * count);
        int length = LZ4_compress_default((const char *)rows, (char *)end + sizeof(uint32_t),
                                          (int)bytes, LZ4_COMPRESSBOUND(BLOCK_BYTES));
        end = put_length(end, length) + length;
    }
    return (uint8_t *)mempcpy(end, samples + whole, size - whole) - out;
}

static size_t compress_deflate(const uint8_t *samples, size_t size, size_t element, uint8_t *out) {
    struct libdeflate_compressor *deflater = libdeflate_alloc_compressor(1);
    uint8_t *planes = deflater ? malloc(size) : NULL;
    size_t length =
        planes ? libdeflate_zlib_compress(deflater, shuffle_bytes(samples, size, element, planes),
                                          size, out, chunk_bound(size))
               : 0;
    free(planes);
    libdeflate_free_compressor(deflater);
    return length;
}

size_t chunk_compress(enum compression compression, const uint8_t *samples, size_t size,
                      size_t element, uint8_t *out) {
    return compression == COMPRESSION_BSLZ4 ? compress_bslz4(samples, size, element, out)
                                            : compress_deflate(samples, size, element, out);
}
