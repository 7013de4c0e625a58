#include "proto/files/tiff_file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "proto/files/writer.h"

enum { ALLOCATION_MAX = 1 << 30, STRIP_BYTES = 1 << 20 };

static bool recognise(const uint8_t magic[MAGIC_BYTES]) {
    return memcmp(magic, "II*\0", 4) == 0 || memcmp(magic, "MM\0*", 4) == 0 ||
           memcmp(magic, "II+\0", 4) == 0 || memcmp(magic, "MM\0+", 4) == 0;
}

/* `user` is the file, or NULL for warnings, which are mostly about vendors' own tags. */
__attribute__((format(printf, 4, 0))) static int
on_message(TIFF *tiff, void *user, const char *module, const char *format, va_list arguments) {
    (void)tiff, (void)module;
    struct tiff_file *file = user;
    if (file && !*file->library_error.text)
        vsnprintf(file->library_error.text, sizeof file->library_error.text, format, arguments);
    return 1;
}

bool tiff_fail(const struct tiff_file *file, struct error *error) {
    const char *text = file->library_error.text;
    return FAIL(error, "TIFF: %s; " DAMAGED, *text ? text : "a page is incomplete");
}

/* Sets `*state` even on failure. */
static bool open_file(FILE *stream, const char *mode, void **state, struct error *error) {
    struct tiff_file *file = *state = must(calloc(1, sizeof *file));
    TIFFOpenOptions *options = must(TIFFOpenOptionsAlloc());
    TIFFOpenOptionsSetErrorHandlerExtR(options, on_message, file);
    TIFFOpenOptionsSetWarningHandlerExtR(options, on_message, NULL);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options, ALLOCATION_MAX);
    file->tiff = TIFFFdOpenExt(fileno(stream), "the file", mode, options);
    TIFFOpenOptionsFree(options);
    return file->tiff || tiff_fail(file, error);
}

static void close_file(struct tiff_file *file) {
    if (file->tiff)
        TIFFCleanup(file->tiff); /* which, unlike TIFFClose, leaves the descriptor to its owner */
    free(file);
}

static bool is_thumbnail(TIFF *tiff) {
    uint32_t type = 0;
    return TIFFGetField(tiff, TIFFTAG_SUBFILETYPE, &type) && (type & FILETYPE_REDUCEDIMAGE);
}

/* Moves to the next page that is a frame. A directory that cannot be read counts as a frame, so
 * that the earlier frames are delivered before the loss is reported. */
static bool advance(struct tiff_file *file) {
    do {
        if (TIFFLastDirectory(file->tiff))
            return false;
        *file->library_error.text = '\0';
        file->broken = !TIFFReadDirectory(file->tiff);
    } while (!file->broken && is_thumbnail(file->tiff));
    return true;
}

static bool begin_read(struct input *input, struct error *error) {
    /* The mode "m" turns mmap off. A file that shrinks while it is mapped would cause SIGBUS. */
    if (!open_file(input->file, "rm", &input->state, error))
        return false;
    struct tiff_file *file = input->state;
    if (!tiff_read_origin(file, error))
        return false;
    input->expected = MAX(file->stacked, TIFFNumberOfDirectories(file->tiff));
    return !is_thumbnail(file->tiff) || advance(file) ||
           FAIL(error, "TIFF: it holds only a thumbnail; export the image as a plain TIFF");
}

static bool read_tiff(struct input *input, struct image *image, struct error *error) {
    if (!input->state && !begin_read(input, error))
        return false;
    struct tiff_file *file = input->state;
    if (file->broken)
        return tiff_fail(file, error);
    *file->library_error.text = '\0';
    if (!tiff_read_page(file, file->stacked ? input->index : 0, image, error))
        return false;
    const char *description = NULL;
    if (TIFFGetField(file->tiff, TIFFTAG_IMAGEDESCRIPTION, &description))
        image->description = must(strdup(description));
    input->more = file->stacked ? input->index + 1 < file->stacked : advance(file);
    return true;
}

static void end_read(struct input *input) {
    close_file(input->state);
}

static void describe_page(TIFF *tiff, const struct geometry *geometry, uint32_t strip_rows) {
    static const int formats[] = {
        [SAMPLE_U8] = SAMPLEFORMAT_UINT, [SAMPLE_U16] = SAMPLEFORMAT_UINT,
        [SAMPLE_I16] = SAMPLEFORMAT_INT, [SAMPLE_U32] = SAMPLEFORMAT_UINT,
        [SAMPLE_I32] = SAMPLEFORMAT_INT, [SAMPLE_F32] = SAMPLEFORMAT_IEEEFP};
    const struct pixel *pixel = &geometry->encoding.pixel;
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, geometry->width);
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, geometry->height);
    TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, pixel->channels);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 8 * (int)sample_size(pixel->sample));
    TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, formats[pixel->sample]);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC,
                 pixel->channels == 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
    TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, strip_rows);
}

static bool write_tiff(struct file_output *output, const struct geometry *geometry,
                       const void *pixels, struct error *error) {
    if (!output->state &&
        !open_file(output->file, output->large ? "w8" : "w", &output->state, error))
        return false;
    struct tiff_file *file = output->state;
    size_t bytes = geometry_bytes(geometry), row = geometry_row_bits(geometry) / 8;
    uint64_t end = (uint64_t)lseek(fileno(output->file), 0, SEEK_END);
    if (!output->large && end + bytes > CLASSIC_TIFF_BYTES_MAX)
        return FAIL(error,
                    "a classic TIFF is limited to 4 GiB; for a BigTIFF, end the name in .btf");
    size_t strip_rows = MIN(divide_up(STRIP_BYTES, row), (size_t)geometry->height);
    size_t strip = strip_rows * row;
    describe_page(file->tiff, geometry, strip_rows);
    if (output->description)
        TIFFSetField(file->tiff, TIFFTAG_IMAGEDESCRIPTION, output->description);
    for (size_t at = 0; at < bytes; at += strip)
        if (TIFFWriteRawStrip(file->tiff, at / strip, (char *)pixels + at,
                              (tmsize_t)MIN(strip, bytes - at)) < 0) {
            file->broken = true;
            return tiff_fail(file, error);
        }
    return TIFFWriteDirectory(file->tiff) || tiff_fail(file, error);
}

static void end_write(struct file_output *output) {
    struct tiff_file *file = output->state;
    if (file->broken) /* otherwise closing would add a directory for the incomplete page */
        TIFFSetMode(file->tiff, O_RDONLY);
    close_file(file);
}

const struct filetype filetype_tiff = {
    .name = "TIFF",
    .extensions = (const char *const[]){"tif", "tiff", "btf", NULL},
    .recognise = recognise,
    .read = read_tiff,
    .end_read = end_read,
    .write = write_tiff,
    .end_write = end_write,
    .holds_several = true,
    .holds_mixed = true,
    .holds_any_sample = true,
};
