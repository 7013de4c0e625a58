#include "client/hdf5/stack_reader.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "client/hdf5/filters.h"
#include "client/hdf5/image_stack.h"
#include "client/hdf5/nexus_file.h"
#include "client/hdf5/stack_open.h"
#include "client/hdf5/stack_search.h"
#include "proto/files/recording.h"

#define CACHE_BYTES_MAX (UINT64_C(2) << 30)

struct stack_input {
    hid_t file, dataset;
    hid_t headers, header_ends; /* 0 unless the file is a recording */
    char *place;
    unsigned part;        /* the N of the current data_N, or 0 if `place` is the dataset itself */
    int rank, stack_rank; /* the first `stack_rank` axes count the images */
    hsize_t shape[H5S_MAX_RANK];
    enum sample sample;
    uint64_t count, next; /* images of the current dataset */
};

static bool recognise(const uint8_t magic[MAGIC_BYTES]) {
    return memcmp(magic, "\x89HDF\r\n\x1a\n", 8) == 0;
}

/* int8 is widened, because frames cannot have that type. */
static enum sample choose_sample(hid_t type, const char *name) {
    H5T_class_t kind = H5Tget_class(type);
    size_t bytes = H5Tget_size(type);
    bool is_signed = kind == H5T_INTEGER && H5Tget_sign(type) == H5T_SGN_2;
    if (kind != H5T_INTEGER && kind != H5T_FLOAT)
        hdf5_fail("%.200s does not hold numbers; give --dataset another one", name);
    else if (bytes > sizeof(float))
        hdf5_fail("%.200s holds %s%zu, but frames have at most 32 bits; convert it to %s", name,
                  kind == H5T_FLOAT ? "float"
                  : is_signed       ? "int"
                                    : "uint",
                  8 * bytes, kind == H5T_FLOAT ? "float32" : "int32 or uint32");
    if (kind == H5T_FLOAT)
        return SAMPLE_F32;
    if (is_signed)
        return bytes <= 2 ? SAMPLE_I16 : SAMPLE_I32;
    return bytes == 1 ? SAMPLE_U8 : bytes == 2 ? SAMPLE_U16 : SAMPLE_U32;
}

/* As for numpy's files, a last axis of length 1 or 3 has the channels. */
static void describe_dataset(struct stack_input *stack, const char *name) {
    hid_t space = H5Dget_space(stack->dataset), type = H5Dget_type(stack->dataset);
    stack->rank = H5Sget_simple_extent_dims(space, stack->shape, NULL);
    if (stack->rank < 2)
        hdf5_fail("%.200s has fewer than two axes; give --dataset one that holds images", name);
    stack->sample = choose_sample(type, name);
    hdf5_close(type);
    hdf5_close(space);
    if (hdf5_has_failed())
        return;
    hsize_t last = stack->shape[stack->rank - 1];
    bool has_channels = stack->rank > (stack->headers ? 3 : 2) && (last == 1 || last == 3);
    stack->stack_rank = stack->rank - 2 - has_channels;
    stack->count = 1;
    stack->next = 0;
    for (int i = 0; i < stack->stack_rank; i++)
        stack->count *= stack->shape[i];
}

/* A chunk may span many images. The cache must then hold all chunks that one image touches, or
 * each chunk would be decompressed again for every image. */
static hid_t access_with_cache(const struct stack_input *stack) {
    hsize_t chunk[H5S_MAX_RANK] = {0};
    hid_t creation = H5Dget_create_plist(stack->dataset), access = H5Pcreate(H5P_DATASET_ACCESS);
    if (H5Pget_layout(creation) == H5D_CHUNKED && H5Pget_chunk(creation, H5S_MAX_RANK, chunk) > 0) {
        double bytes = (double)sample_size(stack->sample), chunks = 1;
        bool is_inside = false; /* whether a chunk spans several steps of an earlier axis */
        for (int i = 0; i < stack->rank; i++) {
            hsize_t across =
                is_inside || i >= stack->stack_rank ? divide_up(stack->shape[i], chunk[i]) : 1;
            is_inside |= chunk[i] > 1;
            chunks *= (double)across;
            bytes *= (double)across * (double)chunk[i];
        }
        H5Pset_chunk_cache(access, (size_t)MIN(16 * chunks + 521, 1 << 22) | 1,
                           (size_t)MIN(bytes, CACHE_BYTES_MAX), 1);
    }
    hdf5_close(creation);
    return access;
}

/* The caller frees the path. */
static char *path_of_part(const struct stack_input *stack, unsigned part) {
    return text_format(part ? "%s/data_%06u" : "%s", stack->place, part);
}

static bool has_part(const struct stack_input *stack, unsigned part) {
    char *name = path_of_part(stack, part);
    bool exists = hdf5_has_link(stack->file, name);
    free(name);
    return exists;
}

static void open_dataset(struct stack_input *stack, const char *path) {
    char *name = path_of_part(stack, stack->part);
    hdf5_close(stack->dataset);
    stack->dataset = stack_open(stack->file, path, name);
    describe_dataset(stack, name);
    if (!hdf5_has_failed()) {
        hid_t access = access_with_cache(stack);
        hdf5_close(stack->dataset);
        stack->dataset = H5Dopen2(stack->file, name, access);
        hdf5_close(access);
    }
    free(name);
}

/* Returns how many results of a recording's topic are complete, or UINT64_MAX for other datasets.
 */
static uint64_t open_headers(struct stack_input *stack) {
    if (!hdf5_has_link(stack->file, "entry") ||
        H5Aexists_by_name(stack->file, "entry", FORMAT_ATTRIBUTE, H5P_DEFAULT) <= 0)
        return UINT64_MAX;
    hid_t entry = H5Gopen2(stack->file, "entry", H5P_DEFAULT);
    hid_t images = H5Oopen(stack->file, stack->place, H5P_DEFAULT);
    char *format = hdf5_get_attribute(entry, FORMAT_ATTRIBUTE);
    char *name = hdf5_get_attribute(images, "group");
    if (strcmp(format, FORMAT_VERSION) != 0)
        hdf5_fail("it is a recording of a later format; upgrade rimlight");
    uint64_t count = UINT64_MAX;
    if (*name) {
        hid_t group = H5Gopen2(entry, name, H5P_DEFAULT);
        hid_t frames = H5Dopen2(group, "frame", H5P_DEFAULT);
        count = hdf5_length(frames);
        stack->headers = H5Dopen2(group, "headers", H5P_DEFAULT);
        stack->header_ends = H5Dopen2(group, "header_end", H5P_DEFAULT);
        hdf5_close(frames);
        hdf5_close(group);
    }
    free(name);
    free(format);
    hdf5_close(images);
    hdf5_close(entry);
    return count;
}

static void begin_read(struct input *input) {
    struct stack_input *stack = input->state = must(calloc(1, sizeof *stack));
    filters_register();
    struct error cause;
    stack->file = hdf5_open_to_read(input->path);
    if (!hdf5_check(&cause)) {
        bool is_marked = hdf5_is_open_elsewhere();
        hdf5_begin();
        if (is_marked)
            hdf5_fail(OPEN_ELSEWHERE);
        hdf5_fail("%s; " DAMAGED, cause.text);
        return;
    }
    stack->place = stack_search(stack->file, input->dataset);
    stack->part = has_part(stack, 1);
    uint64_t complete = open_headers(stack);
    open_dataset(stack, input->path);
    stack->count = MIN(stack->count, complete);
    input->expected = stack->count;
    for (unsigned part = 2; stack->part && has_part(stack, part); part++)
        input->expected += stack->count;
}

static void read_pixels(const struct stack_input *stack, void *pixels) {
    hsize_t start[H5S_MAX_RANK] = {0}, count[H5S_MAX_RANK], rest = stack->next;
    for (int i = stack->rank; i--;) {
        count[i] = i < stack->stack_rank ? 1 : stack->shape[i];
        if (i < stack->stack_rank) {
            start[i] = rest % stack->shape[i];
            rest /= stack->shape[i];
        }
    }
    hid_t in_file = H5Dget_space(stack->dataset);
    hid_t in_memory = H5Screate_simple(stack->rank, count, NULL);
    H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, count, NULL);
    H5Dread(stack->dataset, sample_type(stack->sample), in_memory, in_file, H5P_DEFAULT, pixels);
    hdf5_close(in_memory);
    hdf5_close(in_file);
}

static bool read_image(struct input *input, struct image *image, struct error *error) {
    hdf5_begin();
    if (!input->state)
        begin_read(input);
    struct stack_input *stack = input->state;
    if (stack->part && stack->count && stack->next == stack->count) {
        stack->part++;
        open_dataset(stack, input->path);
    }
    if (!stack->count)
        hdf5_fail("its dataset of images is empty");
    const hsize_t *sides = stack->shape + MAX(stack->stack_rank, 0);
    if (!hdf5_check(error) ||
        !image_resize(image, sides[1], sides[0], stack->sample,
                      stack->rank - stack->stack_rank == 3 ? (int)sides[2] : 1, error))
        return false;
    read_pixels(stack, image->pixels);
    if (stack->headers) {
        char *header = topic_group_read_header(stack->header_ends, stack->headers, stack->next);
        image->description = *header == '{' ? recording_describe(header, "") : NULL;
        free(header);
    }
    input->more = ++stack->next < stack->count || (stack->part && has_part(stack, stack->part + 1));
    return hdf5_check(error) || FAIL(error, "%s; %s", error->text, filters_advice());
}

static void end_read(struct input *input) {
    struct stack_input *stack = input->state;
    hdf5_begin();
    hdf5_close(stack->header_ends);
    hdf5_close(stack->headers);
    hdf5_close(stack->dataset);
    hdf5_close(stack->file);
    free(stack->place);
    free(stack);
}

const struct filetype filetype_hdf5 = {
    .name = "HDF5",
    .extensions = (const char *const[]){"h5", "hdf5", "nxs", NULL},
    .recognise = recognise,
    .read = read_image,
    .end_read = end_read,
    .may_hold_no_images = true,
};
