/* Reads JPEG files through libjpeg. */
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include <jpeglib.h>

#include <jerror.h>

#include "proto/files/filetype.h"

struct decoder {
    struct jpeg_decompress_struct jpeg; /* first, so that a callback can find the rest */
    struct jpeg_error_mgr handlers;
    jmp_buf error_jump;
    struct error *error;
};

static bool recognise(const uint8_t magic[MAGIC_BYTES]) {
    return memcmp(magic, "\xff\xd8\xff", 3) == 0;
}

static void on_error(j_common_ptr jpeg) {
    struct decoder *decoder = (struct decoder *)jpeg;
    char text[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, text);
    int code = jpeg->err->msg_code;
    bool unsupported = code == JERR_BAD_PRECISION || code == JERR_SOF_UNSUPPORTED;
    error_set(decoder->error, "JPEG: %s; %s", text, unsupported ? "save it as TIFF" : DAMAGED);
    longjmp(decoder->error_jump, 1);
}

/* After most warnings libjpeg invents the missing pixels, so they count as errors. The three
 * warnings here do not affect the pixels. */
static void on_message(j_common_ptr jpeg, int level) {
    int code = jpeg->err->msg_code;
    if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR &&
        code != JWRN_NOT_SEQUENTIAL)
        on_error(jpeg);
}

static bool decode(struct decoder *decoder, FILE *file, struct image *image) {
    struct jpeg_decompress_struct *jpeg = &decoder->jpeg;
    if (setjmp(decoder->error_jump))
        return false;
    jpeg_create_decompress(jpeg);
    jpeg_stdio_src(jpeg, file);
    jpeg_read_header(jpeg, TRUE);
    if (jpeg->out_color_space != JCS_GRAYSCALE && jpeg->out_color_space != JCS_RGB)
        return FAIL(decoder->error,
                    "a JPEG of %d channels is not supported; save it as grey or RGB",
                    jpeg->num_components);
    if (!image_resize(image, jpeg->image_width, jpeg->image_height, SAMPLE_U8, jpeg->num_components,
                      decoder->error))
        return false;
    jpeg_start_decompress(jpeg);
    while (jpeg->output_scanline < jpeg->output_height) {
        size_t offset = jpeg->output_scanline * geometry_row_bits(&image->geometry) / 8;
        jpeg_read_scanlines(jpeg, &(JSAMPROW){(JSAMPROW)image->pixels + offset}, 1);
    }
    return true;
}

static bool read_jpeg(struct input *input, struct image *image, struct error *error) {
    struct decoder decoder = {.error = error};
    decoder.jpeg.err = jpeg_std_error(&decoder.handlers);
    decoder.handlers.error_exit = on_error;
    decoder.handlers.emit_message = on_message;
    bool ok = decode(&decoder, input->file, image);
    jpeg_destroy_decompress(&decoder.jpeg);
    return ok;
}

const struct filetype filetype_jpeg = {
    .name = "JPEG",
    .extensions = (const char *const[]){"jpg", "jpeg", NULL},
    .recognise = recognise,
    .read = read_jpeg,
};
