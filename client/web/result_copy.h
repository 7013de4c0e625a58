/* A copy of one result, with functions that read its values whatever their type. Any thread may
 * read it. */
#pragma once

#include <rimlight.h>

#include "proto/value/table.h"
#include "proto/wire/header.h"

struct result_copy {
    struct result_header header;
    char *description; /* the text that a recording stores with the page */
    char *chain;
    void *pixels;                /* or the cells of a table; NULL if there is no result */
    double pixel_size;           /* by which the positions in a table were multiplied */
    int width, height, channels; /* with packed bits counted as pixels */
};

/* Clear the copy afterwards, even after a failure. */
bool result_copy_init(struct result_copy *copy, const rim_result *result, struct error *error);
void result_copy_clear(struct result_copy *copy);

/* Returns whether the copy holds an image. The functions below need one. */
bool result_copy_is_image(const struct result_copy *copy);

/* Reads the samples of `count` pixels, starting at (x, y). NaN and the infinities are read as
 * `missing`. */
void result_copy_read(const struct result_copy *copy, int x, int y, int count, float missing,
                      float *samples);

/* These are of the finite samples, without rounding them. */
struct sample_totals {
    double min, max, sum;
    uint64_t count, saturated;
};
struct sample_totals result_copy_totals(const struct result_copy *copy);

/* Returns one sample without rounding. */
double result_copy_value(const struct result_copy *copy, int x, int y, int channel);

/* Returns the greatest value that the type and format can hold, or infinity for floats. */
double result_copy_type_max(const struct result_copy *copy);
