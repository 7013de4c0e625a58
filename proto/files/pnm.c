/* Reads and writes PGM and PPM files through libnetpbm. Both binary and plain files are read.
 * Values are not scaled by the file's maximum. */
#include <ctype.h>
#include <endian.h>
#include <netpbm/pam.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proto/files/filetype.h"

/* One use of libnetpbm, which reports errors through globals and longjmp. */
struct codec {
    struct pam pam;
    tuple *row;
    jmp_buf error_jump;
};

static struct error library_error;

static void on_error(const char *text) {
    error_set(&library_error, "PGM/PPM: %s; " DAMAGED, text);
}

static void codec_begin(struct codec *codec) {
    pm_setusererrormsgfn(on_error);
    pm_setjmpbuf(&codec->error_jump);
}

static void codec_end(struct codec *codec) {
    pm_setjmpbuf(NULL);
    if (codec->row)
        pnm_freepamrow(codec->row);
}

static bool recognise(const uint8_t magic[MAGIC_BYTES]) {
    return magic[0] == 'P' && magic[1] && strchr("2356", magic[1]) &&
           (isspace(magic[2]) || magic[2] == '#');
}

/* The format ends its header with one character. Programs on Windows write two. */
static void skip_rest_of_line_end(FILE *file, off_t start) {
    char first[4] = {0}, last[2] = {0};
    if (pread(fileno(file), first, 4, start) == 4 && memcmp(first + 2, "\r\n", 2) == 0 &&
        pread(fileno(file), last, 2, ftello(file) - 1) == 2 && memcmp(last, "\r\n", 2) == 0)
        getc(file);
}

/* libnetpbm would widen each sample to a long, at several times the cost of reading it. */
static bool read_binary(FILE *file, struct image *image) {
    size_t bytes = geometry_bytes(&image->geometry);
    if (fread(image->pixels, bytes, 1, file) != 1)
        return false;
    if (image->geometry.encoding.pixel.sample == SAMPLE_U16) {
        uint16_t *samples = image->pixels;
        for (size_t i = 0; i < bytes / 2; i++)
            samples[i] = be16toh(samples[i]);
    }
    return true;
}

/* libnetpbm would refuse a last number that no line end follows, as editors often leave it. */
static bool read_plain(FILE *file, const struct pam *pam, struct image *image) {
    for (size_t i = 0; i < (size_t)pam->width * pam->height * pam->depth; i++) {
        char word[16];
        while (fscanf(file, " %15[#]%*[^\r\n]", word) == 1)
            continue;
        if (fscanf(file, "%15[0-9]", word) != 1)
            return false;
        unsigned long value = strtoul(word, NULL, 10);
        if (value > pam->maxval)
            return false;
        sample_put(image->pixels, image->geometry.encoding.pixel.sample, i, (unsigned)value);
    }
    return true;
}

static bool another_follows(FILE *file) {
    int next = 0;
    while (isspace(next = getc(file)))
        continue;
    return ungetc(next, file) == 'P';
}

static bool read_header(struct codec *codec, FILE *file, struct error *error) {
    if (setjmp(codec->error_jump))
        return FAIL(error, "%s", library_error.text);
    pnm_readpaminit(file, &codec->pam, PAM_STRUCT_SIZE(tuple_type));
    return true;
}

static bool read_pnm(struct input *input, struct image *image, struct error *error) {
    FILE *file = input->file;
    off_t start = ftello(file);
    uint8_t magic[MAGIC_BYTES] = {0};
    if (pread(fileno(file), magic, sizeof magic, start) < 0 || !recognise(magic))
        return FAIL(error, "PGM/PPM: the data after the last image is not an image; " DAMAGED);
    struct codec codec = {0};
    const struct pam *pam = &codec.pam;
    codec_begin(&codec);
    bool ok = read_header(&codec, file, error);
    codec_end(&codec);
    if (!ok ||
        !image_resize(image, pam->width, pam->height,
                      pam->maxval > UINT8_MAX ? SAMPLE_U16 : SAMPLE_U8, (int)pam->depth, error))
        return false;
    skip_rest_of_line_end(file, start);
    bool plain = pam->format == PGM_FORMAT || pam->format == PPM_FORMAT;
    if (!(plain ? read_plain(file, pam, image) : read_binary(file, image)))
        return FAIL(error, "PGM/PPM: pixels are missing or out of range; " DAMAGED);
    input->more = another_follows(file);
    return true;
}

static bool encode(struct codec *codec, enum sample type, const void *pixels, struct error *error) {
    struct pam *pam = &codec->pam;
    if (setjmp(codec->error_jump))
        return FAIL(error, "%s", library_error.text);
    pnm_writepaminit(pam);
    codec->row = pnm_allocpamrow(pam);
    size_t index = 0;
    for (int y = 0; y < pam->height; y++) {
        for (int x = 0; x < pam->width; x++)
            for (unsigned c = 0; c < pam->depth; c++)
                codec->row[x][c] = (sample)sample_get(pixels, type, index++);
        pnm_writepamrow(pam, codec->row);
    }
    return true;
}

static bool write_pnm(struct file_output *output, const struct geometry *geometry,
                      const void *pixels, struct error *error) {
    const struct pixel *pixel = &geometry->encoding.pixel;
    struct codec codec = {.pam = {.size = sizeof codec.pam,
                                  .len = PAM_STRUCT_SIZE(tuple_type),
                                  .file = output->file,
                                  .format = pixel->channels == 3 ? RPPM_FORMAT : RPGM_FORMAT,
                                  .width = geometry->width,
                                  .height = geometry->height,
                                  .depth = pixel->channels,
                                  .maxval = pixel->sample == SAMPLE_U8 ? UINT8_MAX : UINT16_MAX}};
    codec_begin(&codec);
    bool ok = encode(&codec, pixel->sample, pixels, error);
    codec_end(&codec);
    return ok;
}

const struct filetype filetype_pnm = {
    .name = "PGM or PPM",
    .extensions = (const char *const[]){"pgm", "ppm", "pnm", NULL},
    .recognise = recognise,
    .read = read_pnm,
    .write = write_pnm,
};
