/* Reads and writes PNG files through libpng. Gamma and transparency are ignored, and depths below 8
 * bits are not scaled. */
#include <png.h>
#include <string.h>

#include "proto/files/filetype.h"

static bool recognise(const uint8_t magic[MAGIC_BYTES]) {
    return png_sig_cmp(magic, 0, 8) == 0;
}

static void on_error(png_structp png, png_const_charp text) {
    error_set(png_get_error_ptr(png), "PNG: %s; " DAMAGED, text);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp text) {
    (void)png, (void)text; /* warnings concern chunks that do not change the values */
}

static bool apply_palette(png_structp png, png_infop info, struct image *image,
                          struct error *error) {
    png_colorp entries = NULL;
    int count = 0;
    png_get_PLTE(png, info, &entries, &count);
    uint16_t colours[PNG_MAX_PALETTE_LENGTH][3];
    for (int i = 0; i < count; i++)
        memcpy(colours[i], (uint16_t[]){entries[i].red, entries[i].green, entries[i].blue},
               sizeof *colours);
    return image_apply_palette(image, &(struct palette){SAMPLE_U8, count, colours}, error);
}

/* libpng would give only the first frame of an animation, whose chunk "acTL" counts them. */
static int on_unknown_chunk(png_structp png, png_unknown_chunkp chunk) {
    if (memcmp(chunk->name, "acTL", 4) != 0 || chunk->size < 4 || png_get_uint_32(chunk->data) < 2)
        return chunk->name[0] & 0x20 ? 1 : 0; /* a small letter marks a chunk as optional */
    error_set(png_get_error_ptr(png),
              "an animated PNG of %u frames is not supported; save it as a multi-page TIFF",
              png_get_uint_32(chunk->data));
    *(bool *)png_get_user_chunk_ptr(png) = true;
    return 1;
}

static bool decode(png_structp png, png_infop info, struct image *image, struct error *error) {
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX); /* image_resize checks the size */
    bool animated = false;
    png_set_read_user_chunk_fn(png, &animated, on_unknown_chunk);
    png_read_info(png, info);
    if (animated)
        return false;
    int type = png_get_color_type(png, info);
    bool indexed = type == PNG_COLOR_TYPE_PALETTE;
    if (!image_resize(image, png_get_image_width(png, info), png_get_image_height(png, info),
                      png_get_bit_depth(png, info) == 16 ? SAMPLE_U16 : SAMPLE_U8,
                      (type & PNG_COLOR_MASK_COLOR) && !indexed ? 3 : 1, error))
        return false;
    png_set_packing(png);
    png_set_strip_alpha(png);
    png_set_swap(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    size_t row = geometry_row_bits(&image->geometry) / 8;
    for (int pass = 0; pass < passes; pass++)
        for (int y = 0; y < image->geometry.height; y++)
            png_read_row(png, (png_bytep)image->pixels + y * row, NULL);
    png_read_end(png, NULL);
    return !indexed || apply_palette(png, info, image, error);
}

static bool read_png(struct input *input, struct image *image, struct error *error) {
    png_structp png =
        must(png_create_read_struct(PNG_LIBPNG_VER_STRING, error, on_error, on_warning));
    png_infop info = must(png_create_info_struct(png));
    png_init_io(png, input->file);
    bool ok = decode(png, info, image, error);
    png_destroy_read_struct(&png, &info, NULL);
    return ok;
}

static bool encode(png_structp png, png_infop info, const struct geometry *geometry,
                   const uint8_t *pixels) {
    if (setjmp(png_jmpbuf(png)))
        return false;
    const struct pixel *pixel = &geometry->encoding.pixel;
    png_set_IHDR(png, info, geometry->width, geometry->height, 8 * (int)sample_size(pixel->sample),
                 pixel->channels == 3 ? PNG_COLOR_TYPE_RGB : PNG_COLOR_TYPE_GRAY,
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_set_compression_level(png, 1); /* higher levels gain little on noisy frames */
    png_write_info(png, info);
    png_set_swap(png);
    for (int y = 0; y < geometry->height; y++)
        png_write_row(png, pixels + y * geometry_row_bits(geometry) / 8);
    png_write_end(png, NULL);
    return true;
}

static bool write_png(struct file_output *output, const struct geometry *geometry,
                      const void *pixels, struct error *error) {
    png_structp png =
        must(png_create_write_struct(PNG_LIBPNG_VER_STRING, error, on_error, on_warning));
    png_infop info = must(png_create_info_struct(png));
    png_init_io(png, output->file);
    bool ok = encode(png, info, geometry, pixels);
    png_destroy_write_struct(&png, &info);
    return ok;
}

const struct filetype filetype_png = {
    .name = "PNG",
    .extensions = (const char *const[]){"png", NULL},
    .recognise = recognise,
    .read = read_png,
    .write = write_png,
};
