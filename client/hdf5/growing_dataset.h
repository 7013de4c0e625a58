/* A dataset with one axis, to whose end entries are added. They are gathered in memory, and written
 * together. Errors are sticky (library.h). */
#pragma once

#include "client/hdf5/library.h"

/* Start with zeros. */
struct growing_dataset {
    hid_t id, type;
    size_t entry_bytes;
    uint64_t stored; /* entries that libhdf5 has; lower it to replace the last ones */
    size_t gathered, capacity;
    char *entries;
};

/* Creates an empty dataset, which the caller closes. Without a name, it is in no group until
 * hdf5_link is called. Text is compressed, because most of a fixed-width entry is padding. An entry
 * of a floating-point type that is never written is NaN. */
hid_t growing_dataset_define(hid_t group, const char *name, hid_t type);

void growing_dataset_open(struct growing_dataset *dataset, hid_t group, const char *name,
                          hid_t type);

/* Does not write the gathered entries. */
void growing_dataset_close(struct growing_dataset *dataset);

/* Returns space for `count` more entries, which the caller fills. */
void *growing_dataset_extend(struct growing_dataset *dataset, size_t count);

void growing_dataset_add(struct growing_dataset *dataset, const void *entries, size_t count);

/* Adds one entry of a text type. The text must fit. */
void growing_dataset_add_text(struct growing_dataset *dataset, const char *text);

/* Hands the gathered entries to libhdf5. Readers see them once the file is flushed. */
void growing_dataset_write(struct growing_dataset *dataset);

static inline uint64_t growing_dataset_length(const struct growing_dataset *dataset) {
    return dataset->stored + dataset->gathered;
}
