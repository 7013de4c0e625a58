/* The types of values inside kernels: those of pixels, and a wider one. Any thread may call. */
#pragma once

#include "proto/value/pixel.h"

struct type {
    const char *name; /* in OpenCL C */
    int size;
    bool real;
    double least, most;
};

extern const struct type type_uchar, type_ushort, type_short, type_uint, type_int, type_long,
    type_float;

const struct type *type_of(enum sample sample);

/* The narrowest integer type of 16 bits or more that holds these values, or NULL. */
const struct type *type_holding(double least, double most);

/* The type that holds the distance between any two values. It has the same size. */
const struct type *type_of_distance(const struct type *type);

/* The type that can hold a sum of `count` values of `type`, with or without their signs changed. */
const struct type *type_of_sum(const struct type *type, double count, bool signs);
