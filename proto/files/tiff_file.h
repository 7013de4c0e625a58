/* TIFF, through libtiff: tiff.c opens files and goes through their pages, tiff_page.c decodes
 * one. */
#pragma once

#include <tiffio.h>

#include "proto/files/filetype.h"

struct tiff_file {
    TIFF *tiff;
    struct error complaint; /* libtiff's first error since this was last emptied */
    size_t stacked;         /* frames of a stack that has a directory only for its first, or 0 */
    struct geometry first;  /* of that frame */
    bool broken;            /* the current page cannot be read, or could not be written */
};

/* Sets `error` from the complaint, and returns false. */
bool tiff_fail(const struct tiff_file *file, struct error *error);

/* Decodes the current page. */
bool tiff_read_page(struct tiff_file *file, struct image *image, struct error *error);
