/* Decides whether an averaged image can serve as the flat or the dark of `flatfield`. Any thread
 * may call. */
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

/* Whether a new dark may have been taken with light. Each image has `count` pixels. */
bool dark_is_much_brighter(const float *dark, const float *old_dark, size_t count);
