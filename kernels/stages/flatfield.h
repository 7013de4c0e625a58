/* Finds the gaps of a detector in a flat and its dark. Any thread may call. */
#pragma once

#include "proto/base/base.h"

/* It borrows the two images. */
struct flat_pair {
    const float *flat, *dark; /* `dark` may be NULL */
    size_t count;             /* of pixels in each */
    bool has_gaps;
    float flat_marker, dark_marker; /* the value of each image in a gap, or NaN */
};

/* A gap is a pixel where the flat is -1 or -2, as Pilatus marks gaps, or where either image has its
 * greatest value and that is the maximum of a pixel type, as DECTRIS does. The images alone must
 * tell, because a stored float TIFF does not name the type of its frames. If half of the pixels or
 * more look like gaps, none is one. */
struct flat_pair flat_pair_of(const float *flat, const float *dark, size_t count);

bool flat_pair_is_gap(const struct flat_pair *pair, size_t index);

/* The flat minus the dark, at one pixel. */
double flat_pair_response(const struct flat_pair *pair, size_t index);

/* The mean response of the pixels that are not gaps. */
double flat_pair_mean(const struct flat_pair *pair);
