/* Decides whether an averaged image can serve as the flat of `flatfield`. Any thread may call. */
#pragma once

#include "proto/value/pixel.h"

/* It borrows the images, which have the same size. */
struct flat_images {
    int width, height;
    const float *flat;
    const float *dark;     /* or NULL */
    const float *old_flat; /* the one that `flat` would replace, or NULL */
    struct pixel pixel;    /* of the frames that were averaged */
};

/* Fails if the flat is saturated, or shows no light above the dark. Without a dark, it also fails
 * if the flat is much darker than the old one. */
bool flat_check(const struct flat_images *images, struct error *error);
