#include "client/video/container.h"

#include <fcntl.h>
#include <glib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/common/terminal.h"

/* Each of these formats is a sequence of chunks, and each chunk begins with its type and its size.
 * The functions below return a chunk's size with its header, or 0 if the size is not known. */
enum { HEADER_BYTES_MAX = 16 };

static uint64_t big_endian(const uint8_t *bytes, unsigned count) {
    uint64_t value = 0;
    for (unsigned i = 0; i < count; i++)
        value = value << 8 | bytes[i];
    return value;
}

static uint64_t avi_chunk_size(const uint8_t *header) {
    uint32_t size = GUINT32_SWAP_LE_BE((uint32_t)big_endian(header + 4, 4));
    return size == UINT32_MAX ? 0 : 8 + (uint64_t)size;
}

/* The size has 1 to 8 bytes. Its first set bit marks how many, and all ones mean "not known". */
static uint64_t matroska_chunk_size(const uint8_t *header) {
    if (!header[4])
        return 0;
    unsigned bytes = 9 - g_bit_storage(header[4]);
    uint64_t all_ones = (UINT64_C(1) << (7 * bytes)) - 1;
    uint64_t size = big_endian(header + 4, bytes) & all_ones;
    return size == all_ones ? 0 : 4 + bytes + size;
}

/* The size 1 means that a size of 64 bits follows the type. */
static uint64_t mp4_chunk_size(const uint8_t *header) {
    uint64_t size = big_endian(header, 4);
    return size == 1 ? big_endian(header + 8, 8) : size;
}

/* Only known types count, because some programs append data of their own to a file. */
static uint64_t chunk_size(const uint8_t *header) {
    static const char mp4_types[][5] = {"ftyp", "moov", "mdat", "moof", "free",
                                        "skip", "wide", "sidx", "styp", "uuid"};
    if (memcmp(header, "RIFF", 4) == 0)
        return avi_chunk_size(header);
    if (memcmp(header, "\x1a\x45\xdf\xa3", 4) == 0 || memcmp(header, "\x18\x53\x80\x67", 4) == 0)
        return matroska_chunk_size(header);
    for (size_t i = 0; i < COUNT(mp4_types); i++)
        if (memcmp(header + 4, mp4_types[i], 4) == 0)
            return mp4_chunk_size(header);
    return 0;
}

bool container_check_length(const char *path, const char *shown, struct error *error) {
    struct stat status;
    int file =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return true;
    uint64_t length = (uint64_t)status.st_size, left = length, size = 0;
    do {
        uint8_t header[HEADER_BYTES_MAX] = {0};
        left -= size;
        size =
            pread(file, header, sizeof header, (off_t)(length - left)) > 0 ? chunk_size(header) : 0;
    } while (size && size <= left);
    close(file);
    return !size ||
           FAIL(error, "%s is cut off: at least %s should follow its end; copy the file again",
                shown, counted(size - left, "more byte").text);
}
