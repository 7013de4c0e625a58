/* A copy of one result, whose values can be read whatever their type. Any thread may read it. */
#pragma once

#include <rimlight.h>

#include "proto/wire/header.h"

struct result_copy {
    struct result_header header;
    char *description;           /* as a recording has it */
    void *pixels;                /* NULL if there is no result */
    int width, height, channels; /* with packed bits counted as pixels */
};

/* Clear the plane afterwards, whatever this returns. */
bool result_copy_init(struct result_copy *copy, const rim_result *result, struct error *error);
void result_copy_clear(struct result_copy *copy);

/* The samples of `count` pixels from (x, y) on. NaN and the infinities read as 0. */
void result_copy_read(const struct result_copy *copy, int x, int y, int count, float *samples);

/* One sample, exactly. */
double result_copy_value(const struct result_copy *copy, int x, int y, int channel);

/* The greatest value that the type and format can hold; infinite for floats. */
double result_copy_type_max(const struct result_copy *copy);
