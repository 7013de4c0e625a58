#include "proto/files/tiff_file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* Describes how a page is stored in the file. A block is a strip or a tile. */
struct tiff_layout {
    uint32_t width, height, block_width, block_height;
    uint16_t bits, samples, photometric;
    enum sample sample;
    int channels; /* the samples that are kept: all but alpha */
    bool planar;
    uint64_t shift; /* in a stack, the bytes from the page's own pixels to those of the frame */
};

static bool find_sample(TIFF *tiff, struct tiff_layout *layout, struct error *error) {
    uint16_t format = 0, bits = layout->bits;
    TIFFGetFieldDefaulted(tiff, TIFFTAG_SAMPLEFORMAT, &format);
    bool is_unsigned = format == SAMPLEFORMAT_UINT || format == SAMPLEFORMAT_VOID;
    if (is_unsigned && (bits <= 16 || bits == 32))
        layout->sample = bits <= 8 ? SAMPLE_U8 : bits <= 16 ? SAMPLE_U16 : SAMPLE_U32;
    else if (format == SAMPLEFORMAT_INT && (bits == 16 || bits == 32))
        layout->sample = bits == 16 ? SAMPLE_I16 : SAMPLE_I32;
    else if (format == SAMPLEFORMAT_IEEEFP && bits == 32)
        layout->sample = SAMPLE_F32;
    else
        return FAIL(error,
                    "a TIFF of %s%d is not supported; save it as uint8, uint16, int16, uint32, "
                    "int32 or float32",
                    is_unsigned                     ? "uint"
                    : format == SAMPLEFORMAT_INT    ? "int"
                    : format == SAMPLEFORMAT_IEEEFP ? "float"
                                                    : "complex",
                    bits);
    return true;
}

static bool find_channels(TIFF *tiff, struct tiff_layout *layout, struct error *error) {
    uint16_t photometric = layout->photometric, extra_count = 0, *extras = NULL;
    if (photometric > PHOTOMETRIC_PALETTE)
        return FAIL(error,
                    "a TIFF in colour space %d, such as CMYK or Lab, is not supported; save it as "
                    "grey or RGB",
                    photometric);
    layout->channels = photometric == PHOTOMETRIC_RGB ? 3 : 1;
    TIFFGetFieldDefaulted(tiff, TIFFTAG_EXTRASAMPLES, &extra_count, &extras);
    /* A second sample beside grey may be the channel of another dye, so it must not be dropped. */
    bool alpha = layout->samples == layout->channels + 1 &&
                 (layout->channels == 3 || (extra_count && *extras != EXTRASAMPLE_UNSPECIFIED));
    return layout->samples == layout->channels + alpha ||
           FAIL(error, "a TIFF of %d channels is not supported; save it as RGB, or a page for each",
                layout->samples);
}

static bool find_layout(TIFF *tiff, struct tiff_layout *layout, struct error *error) {
    uint16_t planar = 0, compression = 0;
    uint32_t depth = 0;
    TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &layout->width);
    TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &layout->height);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_IMAGEDEPTH, &depth);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_BITSPERSAMPLE, &layout->bits);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_SAMPLESPERPIXEL, &layout->samples);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_PLANARCONFIG, &planar);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_COMPRESSION, &compression);
    if (!TIFFGetField(tiff, TIFFTAG_PHOTOMETRIC, &layout->photometric))
        layout->photometric = layout->samples >= 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK;
    if (!TIFFIsCODECConfigured(compression))
        return FAIL(error, "TIFF compression %d is not supported; save it with deflate or none",
                    compression);
    if (depth > 1)
        return FAIL(error, "a TIFF volume is not supported; save it with a page for each slice");
    if (layout->photometric == PHOTOMETRIC_CFA) /* a raw mosaic, for --format to name */
        layout->photometric = PHOTOMETRIC_MINISBLACK;
    if (layout->photometric == PHOTOMETRIC_YCBCR && compression == COMPRESSION_JPEG &&
        planar == PLANARCONFIG_CONTIG) {
        TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
        layout->photometric = PHOTOMETRIC_RGB;
    }
    layout->planar = planar == PLANARCONFIG_SEPARATE;
    if (TIFFIsTiled(tiff)) {
        TIFFGetField(tiff, TIFFTAG_TILEWIDTH, &layout->block_width);
        TIFFGetField(tiff, TIFFTAG_TILELENGTH, &layout->block_height);
    } else {
        layout->block_width = layout->width;
        TIFFGetFieldDefaulted(tiff, TIFFTAG_ROWSPERSTRIP, &layout->block_height);
        layout->block_height = MIN(layout->block_height, layout->height);
    }
    return find_sample(tiff, layout, error) && find_channels(tiff, layout, error);
}

/* Samples of other depths than 8, 16 and 32 follow each other highest bit first. */
static unsigned packed_sample(const uint8_t *row, size_t index, unsigned bits) {
    size_t start = index * bits, end = start + bits;
    unsigned window = 0;
    for (size_t byte = start / 8; byte < divide_up(end, 8); byte++)
        window = window << 8 | row[byte];
    return window >> (round_up(end, 8) - end) & ((1U << bits) - 1);
}

/* Copies `count` pixels of a block's row into the image's. */
static void copy_row(const struct tiff_layout *layout, int plane, const uint8_t *from, uint8_t *to,
                     size_t count) {
    size_t size = sample_size(layout->sample), stored = layout->planar ? 1 : layout->samples;
    size_t channels = layout->channels, kept = layout->planar ? 1 : channels;
    bool packed = layout->bits != 8 * size;
    if (!packed && stored == channels) {
        memcpy(to, from, count * channels * size);
        return;
    }
    for (size_t x = 0; x < count; x++) {
        for (size_t c = 0; c < kept; c++) {
            size_t source = x * stored + c, target = x * channels + plane + c;
            if (packed)
                sample_put(to, layout->sample, target, packed_sample(from, source, layout->bits));
            else
                memcpy(to + target * size, from + source * size, size);
        }
    }
}

static size_t block_row_bytes(const struct tiff_layout *layout) {
    size_t samples = (size_t)layout->block_width * (layout->planar ? 1 : layout->samples);
    return divide_up(samples * layout->bits, 8);
}

/* Returns the bytes from the start of the first block to the end of the last, in an uncompressed
 * page. */
static uint64_t page_bytes(TIFF *tiff, const struct tiff_layout *layout) {
    bool tiled = TIFFIsTiled(tiff);
    uint32_t last = (tiled ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff)) - 1;
    size_t rows = tiled ? layout->block_height : (layout->height - 1) % layout->block_height + 1;
    return TIFFGetStrileOffset(tiff, last) - TIFFGetStrileOffset(tiff, 0) +
           rows * block_row_bytes(layout);
}

/* Reads the first `size` bytes of block `number`, in this machine's byte order. */
static bool decode_block(TIFF *tiff, const struct tiff_layout *layout, uint32_t number, void *block,
                         tmsize_t size) {
    if (!layout->shift)
        return (TIFFIsTiled(tiff) ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff, number, block,
                                                                                size) == size;
    off_t at = (off_t)(TIFFGetStrileOffset(tiff, number) + layout->shift);
    if (pread(TIFFFileno(tiff), block, (size_t)size, at) != size)
        return false;
    if (TIFFIsByteSwapped(tiff) && layout->bits == 16)
        TIFFSwabArrayOfShort(block, size / 2);
    if (TIFFIsByteSwapped(tiff) && layout->bits == 32)
        TIFFSwabArrayOfLong(block, size / 4);
    return true;
}

static bool read_block(TIFF *tiff, const struct tiff_layout *layout, int plane, uint32_t x,
                       uint32_t y, uint8_t *block, struct image *image) {
    size_t row = block_row_bytes(layout), rows = MIN(layout->block_height, layout->height - y);
    bool tiled = TIFFIsTiled(tiff);
    uint32_t number =
        tiled ? TIFFComputeTile(tiff, x, y, 0, plane) : TIFFComputeStrip(tiff, y, plane);
    if (!decode_block(tiff, layout, number, block,
                      (tmsize_t)(row * (tiled ? layout->block_height : rows))))
        return false;
    size_t pixel = encoding_bits(&image->geometry.encoding) / 8;
    for (size_t i = 0; i < rows; i++)
        copy_row(layout, plane, block + i * row,
                 (uint8_t *)image->pixels + ((y + i) * layout->width + x) * pixel,
                 MIN(layout->block_width, layout->width - x));
    return true;
}

static bool read_blocks(struct tiff_file *file, struct tiff_layout *layout, size_t index,
                        struct image *image, struct error *error) {
    size_t row = block_row_bytes(layout);
    /* With alpha, a block is up to twice its share of the frame. */
    if (!row || !layout->block_height || row > 2 * image->limit / layout->block_height)
        return FAIL(error, "TIFF: tiles of %ux%u exceed the limit for a frame; " DAMAGED,
                    layout->block_width, layout->block_height);
    layout->shift = index ? index * page_bytes(file->tiff, layout) : 0;
    uint8_t *block = calloc(layout->block_height, row);
    if (!block)
        return FAIL(error, "no memory for a strip or tile of the TIFF");
    bool ok = true;
    for (int plane = 0; plane < (layout->planar ? layout->channels : 1); plane++)
        for (size_t y = 0; ok && y < layout->height; y += layout->block_height)
            for (size_t x = 0; ok && x < layout->width; x += layout->block_width)
                ok = read_block(file->tiff, layout, plane, x, y, block, image);
    free(block);
    if (!ok && index)
        return FAIL(error, "TIFF: the stack should have %zu frames, but has %zu; " DAMAGED,
                    file->stacked, index);
    return ok || tiff_fail(file, error);
}

static bool apply_palette(TIFF *tiff, const struct tiff_layout *layout, struct image *image,
                          struct error *error) {
    uint16_t *maps[3];
    if (layout->sample > SAMPLE_U16 ||
        !TIFFGetField(tiff, TIFFTAG_COLORMAP, &maps[0], &maps[1], &maps[2]))
        return FAIL(error, "TIFF: the palette is missing; " DAMAGED);
    struct palette palette = {SAMPLE_U8, (size_t)1 << layout->bits};
    palette.colours = must(calloc(palette.count, sizeof *palette.colours));
    /* A palette always has 16 bits. Programs store a colour v of 8 bits as 256 v or 257 v. */
    for (size_t i = 0; i < 3 * palette.count; i++)
        if (maps[i % 3][i / 3] % 256 && maps[i % 3][i / 3] % 257)
            palette.sample = SAMPLE_U16;
    for (size_t i = 0; i < 3 * palette.count; i++)
        palette.colours[i / 3][i % 3] = maps[i % 3][i / 3] >> (palette.sample == SAMPLE_U8 ? 8 : 0);
    bool ok = image_apply_palette(image, &palette, error);
    free(palette.colours);
    return ok;
}

bool tiff_read_page(struct tiff_file *file, size_t index, struct image *image,
                    struct error *error) {
    struct tiff_layout layout = {0};
    return find_layout(file->tiff, &layout, error) &&
           image_resize(image, layout.width, layout.height, layout.sample, layout.channels,
                        error) &&
           read_blocks(file, &layout, index, image, error) &&
           (layout.photometric != PHOTOMETRIC_PALETTE || file->display_tables ||
            apply_palette(file->tiff, &layout, image, error));
}
