/* BMP, through stb_image. That neither notices a truncated file nor tells of a palette, so the
 * header is looked at here first. */
#include <stb_image.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "proto/files/filetype.h"

enum { FILE_HEADER_BYTES = 14, UNCOMPRESSED = 0, BIT_FIELDS = 3 };

struct __attribute__((packed)) bmp_header {
    char magic[2];
    uint32_t file_bytes, reserved, pixels_at, info_bytes;
    int32_t width, height; /* a negative height means top row first */
    uint16_t planes, bits;
    uint32_t compression;
};

static bool recognise(const uint8_t magic[MAGIC_BYTES]) {
    return memcmp(magic, "BM", 2) == 0 && magic[FILE_HEADER_BYTES + 1] == 0;
}

static bool has_grey_palette(FILE *file, const struct bmp_header *header) {
    int64_t start = FILE_HEADER_BYTES + (int64_t)header->info_bytes;
    if (header->bits > 8 || fseeko(file, start, SEEK_SET) != 0)
        return false;
    int64_t count = MIN((header->pixels_at - start) / 4, 1 << header->bits);
    for (uint8_t entry[4]; count > 0 && fread(entry, sizeof entry, 1, file) == 1; count--)
        if (entry[0] != entry[1] || entry[0] != entry[2])
            return false;
    return true;
}

static bool read_bmp(struct input *input, struct image *image, struct error *error) {
    struct bmp_header header;
    if (fread(&header, sizeof header, 1, input->file) != 1)
        return FAIL(error, "BMP: the header is incomplete; " DAMAGED);
    if (header.info_bytes < 40 ||
        (header.compression != UNCOMPRESSED && header.compression != BIT_FIELDS))
        return FAIL(error, "a compressed or OS/2 BMP is not supported; save it as PNG");
    /* stb's grey is a weighted sum, which leaves equal channels as they are. */
    int channels = has_grey_palette(input->file, &header) ? 1 : 3;
    if (!image_resize(image, (uint32_t)header.width, llabs(header.height), SAMPLE_U8, channels,
                      error))
        return false;
    size_t row = divide_up((size_t)header.width * header.bits, 8);
    if (header.pixels_at + round_up(row, 4) * (image->geometry.height - 1) + row > input->size)
        return FAIL(error, "BMP: the pixels end early; " DAMAGED);

    rewind(input->file);
    int width = 0, height = 0;
    stbi_uc *pixels = stbi_load_from_file(input->file, &width, &height, NULL, channels);
    bool ok = pixels && width == image->geometry.width && height == image->geometry.height;
    if (ok)
        memcpy(image->pixels, pixels, geometry_bytes(&image->geometry));
    stbi_image_free(pixels);
    return ok || FAIL(error, "BMP: its header makes no sense; " DAMAGED);
}

const struct filetype filetype_bmp = {
    .name = "BMP",
    .extensions = (const char *const[]){"bmp", NULL},
    .recognise = recognise,
    .read = read_bmp,
};
