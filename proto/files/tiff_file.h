/* TIFF, through libtiff: tiff.c opens files and goes through their pages, tiff_page.c decodes
 * one, and tiff_origin.c knows what particular programs mean by their files. */
#pragma once

#include <tiffio.h>

#include "proto/files/filetype.h"

struct tiff_file {
    TIFF *tiff;
    struct error library_error; /* libtiff's first error since this was last emptied */
    size_t stacked;      /* frames of a stack that has a directory only for its first, or 0 */
    bool display_tables; /* palettes only say how to show the values, and are not applied */
    bool broken;         /* the current page cannot be read, or could not be written */
};

/* Sets `error` from the complaint, and returns false. */
bool tiff_fail(const struct tiff_file *file, struct error *error);

/* Sets `stacked` and `display_tables` from the first page. */
bool tiff_read_origin(struct tiff_file *file, struct error *error);

/* Decodes the current page. In a stack, `index` counts the frames from that page; else it is 0. */
bool tiff_read_page(struct tiff_file *file, size_t index, struct image *image, struct error *error);
