#include "client/hdf5/image_stack.h"

#include <string.h>

enum { RANK_MAX = 4 };

hid_t sample_type(enum sample sample) {
    const hid_t types[] = {
        [SAMPLE_U8] = H5T_STD_U8LE,   [SAMPLE_U16] = H5T_STD_U16LE, [SAMPLE_I16] = H5T_STD_I16LE,
        [SAMPLE_U32] = H5T_STD_U32LE, [SAMPLE_I32] = H5T_STD_I32LE, [SAMPLE_F32] = H5T_IEEE_F32LE,
        [SAMPLE_F64] = H5T_IEEE_F64LE};
    return types[sample];
}

/* Returns the number of axes. */
static int get_shape(const struct image_stack *stack, hsize_t images, hsize_t shape[RANK_MAX]) {
    const struct geometry *geometry = &stack->geometry;
    int channels = geometry->encoding.pixel.channels;
    memcpy(shape, (hsize_t[]){images, geometry->height, geometry->width, channels},
           RANK_MAX * sizeof *shape);
    return channels > 1 ? 4 : 3;
}

/* The bitshuffle filter is optional, so that it needs no plugin here. Its values are the version
 * 0.3, the size of an element, the default block size, and the codec. */
static hid_t creation_properties(const struct image_stack *stack) {
    hsize_t chunk[RANK_MAX];
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, get_shape(stack, 1, chunk), chunk);
    enum compression compression = compressor_kind(stack->compressor);
    if (compression == COMPRESSION_BSLZ4) {
        unsigned element = sample_size(stack->geometry.encoding.pixel.sample);
        const unsigned values[] = {0, 3, element, 0, BITSHUFFLE_WITH_LZ4};
        H5Pset_filter(creation, FILTER_BITSHUFFLE, H5Z_FLAG_OPTIONAL, COUNT(values), values);
    } else if (compression == COMPRESSION_DEFLATE) {
        H5Pset_shuffle(creation);
        H5Pset_deflate(creation, 1);
    }
    return creation;
}

void image_stack_define(const struct image_stack *stack, hid_t group, const char *group_name) {
    hsize_t empty[RANK_MAX], unlimited[RANK_MAX];
    int rank = get_shape(stack, 0, empty);
    get_shape(stack, H5S_UNLIMITED, unlimited);
    hid_t space = H5Screate_simple(rank, empty, unlimited), creation = creation_properties(stack);
    hid_t images = H5Dcreate2(group, "data", sample_type(stack->geometry.encoding.pixel.sample),
                              space, H5P_DEFAULT, creation, H5P_DEFAULT);
    hdf5_set_attribute(images, "interpretation", rank == 4 ? "rgb-image" : "image");
    hdf5_set_attribute(images, "group", group_name);
    hdf5_close(images);
    hdf5_close(creation);
    hdf5_close(space);
}

static H5Z_filter_t filter_at(hid_t creation, int index) {
    return H5Pget_filter2(creation, index, NULL, NULL, NULL, 0, NULL, NULL);
}

static bool has_same_chunks(hid_t a, hid_t b) {
    hsize_t first[RANK_MAX] = {0}, second[RANK_MAX] = {0};
    int filters = H5Pget_nfilters(a);
    bool same = H5Pget_chunk(a, RANK_MAX, first) == H5Pget_chunk(b, RANK_MAX, second) &&
                memcmp(first, second, sizeof first) == 0 && filters == H5Pget_nfilters(b);
    for (int i = 0; same && i < filters; i++)
        same = filter_at(a, i) == filter_at(b, i);
    return same;
}

void image_stack_open(struct image_stack *stack, hid_t group) {
    stack->id = H5Dopen2(group, "data", H5P_DEFAULT);
    stack->stored = hdf5_length(stack->id);
    hid_t found = H5Dget_create_plist(stack->id), expected = creation_properties(stack);
    hid_t type = H5Dget_type(stack->id);
    if (!has_same_chunks(found, expected) ||
        H5Tequal(type, sample_type(stack->geometry.encoding.pixel.sample)) <= 0)
        hdf5_fail("another program has changed the type, chunks or compression of its images");
    hdf5_close(type);
    hdf5_close(expected);
    hdf5_close(found);
}

static void store_chunk(void *context, const void *chunk, size_t size) {
    struct image_stack *stack = context;
    if (!size)
        hdf5_fail("there is no memory or no thread for compressing an image");
    if (hdf5_has_failed())
        return;
    hsize_t shape[RANK_MAX], start[RANK_MAX] = {stack->stored++};
    get_shape(stack, stack->stored, shape);
    H5Dset_extent(stack->id, shape);
    H5Dwrite_chunk(stack->id, H5P_DEFAULT, 0, start, size, chunk);
}

void image_stack_add(struct image_stack *stack, const void *pixels) {
    compressor_add(stack->compressor, pixels, geometry_bytes(&stack->geometry),
                   sample_size(stack->geometry.encoding.pixel.sample), store_chunk, stack);
}
