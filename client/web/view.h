/* Draws the part of a snapshot that a page shows, reduced to the screen's size and scaled to 8
 * bits. Only that part is sent, so the view also works over a network. Any thread may call. */
#pragma once

#include "client/web/snapshot.h"

/* Positions are in pixels of the raw frame. */
struct view {
    double x, y, width, height;
    double step;                       /* each pixel shown covers step x step pixels */
    double probe_x, probe_y;           /* the pointer, or NaN */
    double black[SIDES], white[SIDES]; /* NaN for automatic */
};

/* Returns a line of JSON, followed by the pixels of each side that is an image. If the result is a
 * table, the JSON has its first rows and its positions. The caller frees the bytes. */
char *view_draw(const struct view *view, const struct snapshot *snapshot, size_t *size);
