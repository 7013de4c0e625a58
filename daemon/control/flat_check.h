/* Decides whether an averaged image can serve as the flat of `flatfield`. Any thread may call. */
#pragma once

#include "proto/value/pixel.h"

struct flat_images {
    int width, height;
    const float *flat;
    const float *dark;  /* of the same size, or NULL */
    enum sample sample; /* of the frames that were averaged */
};

/* Fails if the flat is saturated, or shows no light above the dark. */
bool flat_check(const struct flat_images *images, struct error *error);
