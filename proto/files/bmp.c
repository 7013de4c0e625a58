/* Reads BMP files. stb_image decodes those without a palette. It does not notice a truncated file,
 * so the header is checked here first. It also returns uninitialised memory for a colour that the
 * palette lacks, so files with a palette are decoded here. */
#include <stb_image.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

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

/* The bytes of a row's pixels. In the file, each row is padded to a multiple of 4 bytes. */
static size_t row_bytes(const struct bmp_header *header) {
    return divide_up((size_t)header->width * header->bits, 8);
}

static void read_palette(FILE *file, const struct bmp_header *header, struct palette *palette) {
    int64_t start = FILE_HEADER_BYTES + (int64_t)header->info_bytes;
    int64_t count = MIN((header->pixels_at - start) / 4, 1 << header->bits);
    fseeko(file, start, SEEK_SET);
    for (uint8_t entry[4]; count > 0 && fread(entry, sizeof entry, 1, file) == 1; count--)
        memcpy(palette->colours[palette->count++], (uint16_t[]){entry[2], entry[1], entry[0]},
               sizeof *palette->colours);
}

static bool read_indexed(FILE *file, const struct bmp_header *header, struct image *image,
                         struct error *error) {
    uint16_t colours[UINT8_MAX + 1][3];
    struct palette palette = {SAMPLE_U8, 0, colours};
    read_palette(file, header, &palette);
    size_t width = image->geometry.width, height = image->geometry.height, bits = header->bits;
    size_t size = row_bytes(header);
    uint8_t *row = must(malloc(size));
    bool ok = true;
    for (size_t y = 0; ok && y < height; y++) {
        ok = pread(fileno(file), row, size, (off_t)(header->pixels_at + y * round_up(size, 4))) ==
             (ssize_t)size;
        uint8_t *to = (uint8_t *)image->pixels + (header->height < 0 ? y : height - 1 - y) * width;
        for (size_t x = 0; ok && x < width; x++)
            to[x] = row[x * bits / 8] >> (8 - bits - x * bits % 8) & ((1U << bits) - 1);
    }
    free(row);
    return ok ? image_apply_palette(image, &palette, error)
              : FAIL(error, "BMP: the pixels end early; " DAMAGED);
}

static bool read_bmp(struct input *input, struct image *image, struct error *error) {
    struct bmp_header header;
    if (fread(&header, sizeof header, 1, input->file) != 1)
        return FAIL(error, "BMP: the header is incomplete; " DAMAGED);
    if (header.info_bytes < 40 ||
        (header.compression != UNCOMPRESSED && header.compression != BIT_FIELDS))
        return FAIL(error, "a compressed or OS/2 BMP is not supported; save it as PNG");
    bool indexed = header.bits == 1 || header.bits == 4 || header.bits == 8;
    if (!indexed && header.bits != 16 && header.bits != 24 && header.bits != 32)
        return FAIL(error, "a BMP of %d bits a pixel is not supported; save it as PNG",
                    header.bits);
    int channels = indexed ? 1 : 3;
    if (!image_resize(image, (uint32_t)header.width, llabs(header.height), SAMPLE_U8, channels,
                      error))
        return false;
    size_t row = row_bytes(&header);
    if (header.pixels_at + round_up(row, 4) * (image->geometry.height - 1) + row > input->size)
        return FAIL(error, "BMP: the pixels end early; " DAMAGED);
    if (indexed)
        return read_indexed(input->file, &header, image, error);

    rewind(input->file);
    int width = 0, height = 0;
    stbi_uc *pixels = stbi_load_from_file(input->file, &width, &height, NULL, channels);
    bool ok = pixels && width == image->geometry.width && height == image->geometry.height;
    if (ok)
        memcpy(image->pixels, pixels, geometry_bytes(&image->geometry));
    stbi_image_free(pixels);
    return ok || FAIL(error, "BMP: its header is not valid; " DAMAGED);
}

const struct filetype filetype_bmp = {
    .name = "BMP",
    .extensions = (const char *const[]){"bmp", NULL},
    .recognise = recognise,
    .read = read_bmp,
};
