/* The framing is the total size in 8 bytes, the block size in 4 bytes, and then the blocks, each
 * preceded by its compressed length in 4 bytes. All numbers are big-endian. */
#include "proto/dialects/lz4_blocks.h"

#include <lz4.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "proto/base/quantity.h"

enum { HEAD_BYTES = 12, LENGTH_BYTES = 4, LZ4_RATIO_MAX = 255 };

static uint64_t big_endian(const uint8_t *bytes, size_t count) {
    uint64_t value = 0;
    for (size_t i = 0; i < count; i++)
        value = value << 8 | bytes[i];
    return value;
}

static const char *name_of(const struct payload *payload) {
    return payload->element ? "bslz4" : "lz4";
}

bool lz4_blocks_check(const struct payload *payload, size_t size, struct error *error) {
    const struct bytes *bytes = &payload->bytes;
    if (bytes->size < HEAD_BYTES)
        return FAIL(error, "the %s data is truncated", name_of(payload));
    uint64_t total = big_endian(bytes->data, 8), block = big_endian(bytes->data + 8, LENGTH_BYTES);
    if (total != size)
        return FAIL(error,
                    "the %s data would expand to %s bytes, but its shape and type require %s",
                    name_of(payload), grouped(total).text, grouped(size).text);
    return (block && block <= LZ4_MAX_INPUT_SIZE &&
            (!payload->element || block % (8 * payload->element) == 0)) ||
           FAIL(error, "the %s data is damaged: it has blocks of %s bytes", name_of(payload),
                grouped(block).text);
}

/* A shuffled block consists of rows of bits, with one row for each bit of each byte of an
 * element. */
static void unshuffle(const uint8_t *rows, uint8_t *out, size_t size, size_t element) {
    size_t row = size / element / 8;
    for (size_t byte = 0; byte < element; byte++) {
        for (size_t group = 0; group < row; group++) {
            uint64_t square = 0;
            for (size_t bit = 0; bit < 8; bit++)
                square |= (uint64_t)rows[(8 * byte + bit) * row + group] << 8 * bit;
            static const uint64_t masks[] = {0x00AA00AA00AA00AA, 0x0000CCCC0000CCCC,
                                             0x00000000F0F0F0F0};
            for (int step = 0; step < 3; step++) { /* transposes the 8x8 bits */
                uint64_t swapped = (square ^ square >> (7 << step)) & masks[step];
                square ^= swapped ^ swapped << (7 << step);
            }
            for (size_t i = 0; i < 8; i++)
                out[(8 * group + i) * element + byte] = (uint8_t)(square >> 8 * i);
        }
    }
}

/* Without bitshuffle, a block is stored uncompressed if compression would not make it shorter. */
static bool decompress_block(struct bytes *rest, bool may_be_plain, uint8_t *out, size_t size) {
    size_t length = rest->size < LENGTH_BYTES ? 0 : big_endian(rest->data, LENGTH_BYTES);
    if (!length || length > rest->size - LENGTH_BYTES || length > LZ4_MAX_INPUT_SIZE)
        return false;
    const char *block = (const char *)rest->data + LENGTH_BYTES;
    *rest = (struct bytes){rest->data + LENGTH_BYTES + length, rest->size - LENGTH_BYTES - length};
    return may_be_plain && length == size
               ? memcpy(out, block, size) != NULL
               : LZ4_decompress_safe(block, (char *)out, (int)length, (int)size) == (int)size;
}

void *lz4_blocks_expand(const struct payload *payload, size_t total, struct error *error) {
    size_t element = payload->element, done = 0;
    size_t block = MIN(big_endian(payload->bytes.data + 8, LENGTH_BYTES), total);
    /* These bytes follow the blocks, uncompressed. */
    size_t remainder_bytes = element ? total % (8 * element) : 0;
    struct bytes rest = {payload->bytes.data + HEAD_BYTES, payload->bytes.size - HEAD_BYTES};
    bool ok = total / LZ4_RATIO_MAX <= rest.size;
    uint8_t *out = ok ? malloc(total) : NULL, *rows = ok && element ? malloc(block) : NULL;
    for (size_t size = 0; (ok = ok && out && (rows || !element)) &&
                          (size = MIN(block, total - remainder_bytes - done));
         done += size)
        if ((ok = decompress_block(&rest, !element, element ? rows : out + done, size)) && element)
            unshuffle(rows, out + done, size, element);
    free(rows);
    if (ok && rest.size == remainder_bytes) {
        memcpy(out + done, rest.data, remainder_bytes);
        return out;
    }
    error_set(error, "the %s data is truncated or damaged", name_of(payload));
    free(out);
    return NULL;
}

void *lz4_blocks_decompress(const struct payload *payload, const struct geometry *geometry,
                            struct error *error) {
    return lz4_blocks_expand(payload, geometry_bytes(geometry), error);
}

void *lz4_blocks_decompress_single(const struct payload *payload, const struct geometry *geometry,
                                   struct error *error) {
    size_t total = geometry_bytes(geometry), size = payload->bytes.size;
    bool plausible = MAX(total, size) <= LZ4_MAX_INPUT_SIZE && total / LZ4_RATIO_MAX <= size;
    char *out = plausible ? malloc(total) : NULL;
    if (out && LZ4_decompress_safe((const char *)payload->bytes.data, out, (int)size, (int)total) ==
                   (int)total)
        return out;
    error_set(error, "the lz4 data is truncated or damaged");
    free(out);
    return NULL;
}
