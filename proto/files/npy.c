/* Reads and writes numpy's .npy files. docs/cli.md says which frames each shape stands for. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "proto/base/quantity.h"
#include "proto/files/filetype.h"
#include "proto/files/npy_header.h"

/* In Fortran order, each frame of a stack is spread over the whole array, so the array is read into
 * memory. */
#define FORTRAN_BYTES_MAX (UINT64_C(2) << 30)

/* The array that is being read. Repeated calls of numpy.save put several arrays in one file. */
struct npy_array {
    struct npy_header header;
    uint64_t frames, height, width, channels;
    uint64_t next_frame;
    char *fortran_samples; /* the whole array if it is in Fortran order, else NULL */
};

static bool recognise(const uint8_t magic[MAGIC_BYTES]) {
    return memcmp(magic, NPY_MAGIC, strlen(NPY_MAGIC)) == 0;
}

/* Whether the last of three axes counts channels, and not the columns of a stack's frames. */
static bool looks_like_channels(uint64_t length) {
    return length == 1 || length == 3 || length == 4;
}

static bool interpret_shape(struct npy_array *array, struct error *error) {
    const uint64_t *shape = array->header.shape;
    size_t axes = array->header.axes;
    if (axes < 2 || axes > NPY_AXES_MAX)
        return FAIL(error,
                    "a %zu-dimensional array is not an image; reshape it to (height, width) or "
                    "(frames, height, width)",
                    axes);
    bool has_channels = axes == 4 || (axes == 3 && looks_like_channels(shape[2]));
    bool is_stack = axes - has_channels == 3;
    array->frames = is_stack ? shape[0] : 1;
    array->height = shape[is_stack];
    array->width = shape[is_stack + 1];
    array->channels = has_channels ? shape[axes - 1] : 1;
    if (array->channels != 1 && array->channels != 3)
        return FAIL(error,
                    "the array's last axis has length %s, but a frame has 1 or 3 channels; for RGB "
                    "save array[..., :3], and for a stack of grey frames give it the shape "
                    "(frames, height, width, 1)",
                    grouped(array->channels).text);
    return array->frames || FAIL(error, "the array holds no frames; save one that is not empty");
}

static bool load_fortran_array(struct input *input, size_t frame_bytes, struct error *error) {
    struct npy_array *array = input->state;
    if (array->frames > (input->size - (uint64_t)ftello(input->file)) / frame_bytes)
        return FAIL(error, "NPY: the array ends early; " DAMAGED);
    size_t bytes = array->frames * frame_bytes;
    if (bytes > FORTRAN_BYTES_MAX)
        return FAIL(error,
                    "an array of %s in Fortran order exceeds the limit of %s; save "
                    "numpy.ascontiguousarray(array)",
                    size_text(bytes).text, size_text(FORTRAN_BYTES_MAX).text);
    if (!(array->fortran_samples = malloc(bytes)))
        return FAIL(error, "no memory for an array of %s", size_text(bytes).text);
    return fread(array->fortran_samples, bytes, 1, input->file) == 1 ||
           FAIL(error, "NPY: the array ends early; " DAMAGED);
}

static void gather_fortran_frame(const struct npy_array *array, char *to) {
    size_t size = sample_size(array->header.sample);
    for (size_t y = 0; y < array->height; y++) {
        for (size_t x = 0; x < array->width; x++) {
            for (size_t c = 0; c < array->channels; c++, to += size) {
                size_t pixel = (c * array->width + x) * array->height + y;
                memcpy(to,
                       array->fortran_samples + (pixel * array->frames + array->next_frame) * size,
                       size);
            }
        }
    }
}

static void swap_bytes(void *samples, size_t bytes, size_t size) {
    for (size_t i = 0; size == 2 && i < bytes / 2; i++)
        ((uint16_t *)samples)[i] = __builtin_bswap16(((uint16_t *)samples)[i]);
    for (size_t i = 0; size == 4 && i < bytes / 4; i++)
        ((uint32_t *)samples)[i] = __builtin_bswap32(((uint32_t *)samples)[i]);
}

static bool read_samples(struct input *input, struct image *image, struct error *error) {
    struct npy_array *array = input->state;
    size_t bytes = geometry_bytes(&image->geometry);
    if (array->header.fortran_order) {
        if (!array->fortran_samples && !load_fortran_array(input, bytes, error))
            return false;
        gather_fortran_frame(array, image->pixels);
    } else if (fread(image->pixels, bytes, 1, input->file) != 1) {
        return FAIL(error, "NPY: the array ends in frame %s of %s; " DAMAGED,
                    grouped(array->next_frame + 1).text, grouped(array->frames).text);
    }
    if (array->header.big_endian)
        swap_bytes(image->pixels, bytes, sample_size(array->header.sample));
    return true;
}

static bool another_array_follows(FILE *file) {
    uint8_t magic[MAGIC_BYTES] = {0};
    return pread(fileno(file), magic, sizeof magic, ftello(file)) > 0 && recognise(magic);
}

static bool read_npy(struct input *input, struct image *image, struct error *error) {
    if (!input->state)
        input->state = must(calloc(1, sizeof(struct npy_array)));
    struct npy_array *array = input->state;
    if (array->next_frame == array->frames) {
        free(array->fortran_samples);
        *array = (struct npy_array){0};
        if (!npy_header_read(input->file, &array->header, error) || !interpret_shape(array, error))
            return false;
        input->expected += array->frames;
    }
    if (!image_resize(image, array->width, array->height, array->header.sample,
                      (int)array->channels, error) ||
        !read_samples(input, image, error))
        return false;
    input->more = ++array->next_frame < array->frames || another_array_follows(input->file);
    return true;
}

static void end_read(struct input *input) {
    free(((struct npy_array *)input->state)->fortran_samples);
    free(input->state);
}

/* Writes the shape that interpret_shape reads back as these frames. */
static bool write_image_header(FILE *file, const struct geometry *geometry, size_t frames) {
    const struct pixel *pixel = &geometry->encoding.pixel;
    char descr[8], count[24] = "", shape[64];
    snprintf(descr, sizeof descr, "'<%c%zu'", *sample_names[pixel->sample],
             sample_size(pixel->sample));
    if (frames > 1)
        snprintf(count, sizeof count, "%zu, ", frames);
    bool ambiguous = frames > 1 && looks_like_channels(geometry->width);
    snprintf(shape, sizeof shape, "(%s%d, %d%s)", count, geometry->height, geometry->width,
             pixel->channels == 3 ? ", 3"
             : ambiguous          ? ", 1"
                                  : "");
    return npy_header_write(file, descr, shape);
}

/* The header counts a frame only after its pixels are written, so the file is always valid. */
static bool write_npy(struct file_output *output, const struct geometry *geometry,
                      const void *pixels, struct error *error) {
    (void)error;
    return (output->frames || write_image_header(output->file, geometry, 1)) &&
           fwrite(pixels, geometry_bytes(geometry), 1, output->file) == 1 &&
           write_image_header(output->file, geometry, output->frames + 1);
}

/* Tables become one structured array, with the same rows and columns as in a CSV file. */
static bool write_table_header(FILE *file, const struct table_record *table, size_t rows) {
    struct column_names columns;
    columns_split(table->annotations.columns, &columns);
    char *descr = NULL, shape[32];
    size_t size = 0;
    FILE *text = must(open_memstream(&descr, &size));
    fputs("[('frame', '<u8'), ('time_ns', '<u8'), ('revision', '<u8'), ('rows', '<u8'), "
          "('truncated', '<u8')",
          text);
    for (int column = 0; column < columns.count; column++)
        fprintf(text, ", ('%s', '<f8')", columns.names[column]); /* a valid name has no quotes */
    fputc(']', text);
    fclose(text);
    snprintf(shape, sizeof shape, "(%zu,)", rows);
    bool ok = npy_header_write(file, must(descr), shape);
    free(descr);
    return ok;
}

static bool write_table(struct file_output *output, const struct table_record *table) {
    int rows = table->geometry.height;
    uint64_t facts[] = {table->frame, table->time_ns, table->revision, (uint64_t)rows,
                        table->annotations.truncated};
    bool ok = output->frames || write_table_header(output->file, table, 0);
    for (int row = 0; ok && row < MAX(rows, 1); row++, output->rows++) {
        double cells[TABLE_COLUMNS_MAX];
        for (int column = 0; column < table->geometry.width; column++)
            cells[column] = rows ? table_cell(&table->geometry, table->cells, row, column) : NAN;
        ok = fwrite(facts, sizeof facts, 1, output->file) == 1 &&
             fwrite(cells, table->geometry.width * sizeof *cells, 1, output->file) == 1;
    }
    return ok && write_table_header(output->file, table, output->rows);
}

const struct filetype filetype_npy = {
    .name = ".npy",
    .extensions = (const char *const[]){"npy", NULL},
    .recognise = recognise,
    .read = read_npy,
    .end_read = end_read,
    .write = write_npy,
    .write_table = write_table,
    .holds_several = true,
    .holds_any_sample = true,
};
