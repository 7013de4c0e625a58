#include "client/hdf5/growing_dataset.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { NUMBER_CHUNK_BYTES = 8 << 10, TEXT_CHUNK_BYTES = 64 << 10 };

hid_t growing_dataset_define(hid_t group, const char *name, hid_t type) {
    bool is_text = H5Tget_class(type) == H5T_STRING;
    hsize_t chunk = (is_text ? TEXT_CHUNK_BYTES : NUMBER_CHUNK_BYTES) / H5Tget_size(type);
    hid_t space = H5Screate_simple(1, &(hsize_t){0}, &(hsize_t){H5S_UNLIMITED});
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, 1, &chunk);
    if (is_text)
        H5Pset_deflate(creation, 1);
    if (H5Tget_class(type) == H5T_FLOAT)
        H5Pset_fill_value(creation, H5T_NATIVE_DOUBLE, &(double){NAN});
    hid_t dataset = name ? H5Dcreate2(group, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT)
                         : H5Dcreate_anon(group, type, space, creation, H5P_DEFAULT);
    hdf5_close(creation);
    hdf5_close(space);
    return dataset;
}

void growing_dataset_open(struct growing_dataset *dataset, hid_t group, const char *name,
                          hid_t type) {
    hid_t id = H5Dopen2(group, name, H5P_DEFAULT);
    *dataset = (struct growing_dataset){id, H5Tcopy(type), H5Tget_size(type), hdf5_length(id)};
    hid_t space = H5Dget_space(dataset->id);
    if (H5Sget_simple_extent_ndims(space) != 1)
        hdf5_fail("the dataset %s no longer has one axis", name);
    hdf5_close(space);
}

void growing_dataset_close(struct growing_dataset *dataset) {
    hdf5_close(dataset->id);
    hdf5_close(dataset->type);
    free(dataset->entries);
    *dataset = (struct growing_dataset){0};
}

void *growing_dataset_extend(struct growing_dataset *dataset, size_t count) {
    size_t used = dataset->gathered * dataset->entry_bytes;
    size_t needed = used + count * dataset->entry_bytes;
    if (needed >= dataset->capacity) {
        dataset->capacity = MAX(needed + 1, 2 * dataset->capacity);
        dataset->entries = must(realloc(dataset->entries, dataset->capacity));
    }
    dataset->gathered += count;
    return dataset->entries + used;
}

void growing_dataset_add(struct growing_dataset *dataset, const void *entries, size_t count) {
    memcpy(growing_dataset_extend(dataset, count), entries, count * dataset->entry_bytes);
}

void growing_dataset_add_text(struct growing_dataset *dataset, const char *text) {
    stpncpy(growing_dataset_extend(dataset, 1), text, dataset->entry_bytes);
}

void growing_dataset_write(struct growing_dataset *dataset) {
    if (!dataset->gathered || hdf5_has_failed())
        return;
    hsize_t start = dataset->stored, count = dataset->gathered;
    H5Dset_extent(dataset->id, &(hsize_t){start + count});
    hid_t in_file = H5Dget_space(dataset->id), in_memory = H5Screate_simple(1, &count, NULL);
    H5Sselect_hyperslab(in_file, H5S_SELECT_SET, &start, NULL, &count, NULL);
    H5Dwrite(dataset->id, dataset->type, in_memory, in_file, H5P_DEFAULT, dataset->entries);
    hdf5_close(in_memory);
    hdf5_close(in_file);
    dataset->stored += count;
    dataset->gathered = 0;
}
