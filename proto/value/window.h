/* A window: a rectangle of whole pixels in which something is measured. Any thread may call. */
#pragma once

#include <math.h>

/* The limits of a set of windows, and of the numbers that describe one. */
enum { WINDOWS_MAX = 10000, WINDOW_NUMBER_MAX = 1000000 };

/* The column `right` and the row `bottom` are the first that lie outside it. */
struct window {
    int left, top, right, bottom;
};

/* Rounds an edge to the nearest pixel, with halves up. The margin lets a sum of decimal fractions
 * that should be a half count as one. */
static inline int window_edge(double position) {
    return (int)floor(position + 0.5 + 1e-7);
}

static inline struct window window_at(double x, double y, double width, double height) {
    return (struct window){window_edge(x), window_edge(y), window_edge(x + width),
                           window_edge(y + height)};
}
