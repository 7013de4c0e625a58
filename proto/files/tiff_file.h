/* Reads and writes TIFF files through libtiff. tiff.c opens files and steps through their pages,
 * tiff_page.c decodes a page, and tiff_origin.c handles the conventions of particular programs. */
#pragma once

#include <tiffio.h>

#include "proto/files/filetype.h"

struct tiff_file {
    TIFF *tiff;
    struct error library_error; /* libtiff's first error since this was last emptied */
    size_t stacked;      /* the number of frames in a stack that has only one directory, or 0 */
    bool display_tables; /* palettes only say how to show the values, and are not applied */
    bool broken;         /* the current page cannot be read, or could not be written */
};

/* Sets `error` from libtiff's message, and returns false. */
bool tiff_fail(const struct tiff_file *file, struct error *error);

/* Sets `stacked` and `display_tables` from the first page. */
bool tiff_read_origin(struct tiff_file *file, struct error *error);

/* Decodes the current page. In a stack, `index` counts the frames from that page; else it is 0. */
bool tiff_read_page(struct tiff_file *file, size_t index, struct image *image, struct error *error);
