/* Makes what a page shows of a snapshot. Only the visible part is sent, reduced to the screen's
 * size and scaled to 8 bits, so the view also works over a network. Any thread may call. */
#pragma once

#include "client/web/snapshot.h"

/* Positions are in pixels of the raw frame. The numbers come straight from the request. */
struct view {
    double x, y, width, height;                     /* x and y are a pixel's top left corner */
    double step;                                    /* each pixel shown covers step x step pixels */
    double probe_x, probe_y;                        /* the pointer, or NaN */
    double black[SIDES], white[SIDES];              /* NaN for automatic */
    double logarithmic, marks_saturation, has_cuts; /* 0 for no */
};

/* Returns a binary reply (binary_reply.h), which the caller frees. */
char *view_draw(const struct view *view, const struct snapshot *snapshot, size_t *size);
