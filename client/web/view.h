/* The part of a shot that a page shows, shrunk to its screen and stretched to 8 bits. Only that
 * travels, so the view works over a network too. Any thread may call. */
#pragma once

#include "client/web/snapshot.h"

/* Places are in pixels of the raw frame. */
struct view {
    double x, y, width, height;
    double step;                       /* so many pixels make a side of one that is shown */
    double probe_x, probe_y;           /* the pointer, or NaN */
    double black[SIDES], white[SIDES]; /* NaN for automatic */
};

/* A line of JSON, then the bytes of each side that it has. The caller frees them. */
char *view_draw(const struct view *view, const struct snapshot *snapshot, size_t *size);
