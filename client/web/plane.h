/* A copy of one result, whose values can be read whatever their type. Any thread may read it. */
#pragma once

#include <rimlight.h>

#include "proto/wire/header.h"

struct plane {
    struct result_header header;
    char *description;           /* as a recording has it */
    void *pixels;                /* NULL if there is no result */
    int width, height, channels; /* with packed bits counted as pixels */
};

/* Clear the plane afterwards, whatever this returns. */
bool plane_copy(struct plane *plane, const rim_result *result, struct error *error);
void plane_clear(struct plane *plane);

/* The samples of `count` pixels from (x, y) on. NaN and the infinities read as 0. */
void plane_read(const struct plane *plane, int x, int y, int count, float *samples);

/* One sample, exactly. */
double plane_value(const struct plane *plane, int x, int y, int channel);

/* The greatest value that the type and format can hold; infinite for floats. */
double plane_ceiling(const struct plane *plane);
