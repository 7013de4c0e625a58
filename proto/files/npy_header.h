/* Reads and writes the header of numpy's .npy format, which describes the array that follows it.
 * Any thread may call. */
#pragma once

#include <stdio.h>

#include "proto/value/pixel.h"

#define NPY_MAGIC "\x93NUMPY"

enum { NPY_AXES_MAX = 4 };

struct npy_header {
    enum sample sample;
    bool big_endian;
    bool fortran_order; /* the first axis varies fastest */
    size_t axes;        /* may exceed NPY_AXES_MAX; `shape` then has only the first axes */
    uint64_t shape[NPY_AXES_MAX];
};

/* Reads a header of version 1, 2 or 3 at the file's position, and moves to the start of the array.
 * Refuses a dtype that a frame cannot have. */
bool npy_header_read(FILE *file, struct npy_header *header, struct error *error);

/* Writes the header of a C-ordered array at the start of the file, and moves to the file's end.
 * `descr` and `shape` are Python literals. The header's length depends only on `descr`, so it can
 * be written again as the array grows. On failure, errno has the cause. */
bool npy_header_write(FILE *file, const char *descr, const char *shape);
