/* The windows that a stage's options `list`, `grid` and `file` give, in the pixels of the original
 * frame, and what each covers of the image that the stage sees. `values` points at the first of
 * these three options. Any thread may call. */
#pragma once

#include "kernels/graph/stage.h"
#include "proto/value/window.h"

/* clang-format off */
#define WINDOW_SET_OPTIONS \
    {"list", "x,y,width,height of each window, where x,y is its top left pixel", OPTION_LIST, "none", \
     -WINDOW_NUMBER_MAX, WINDOW_NUMBER_MAX, .live = true, .list_max = 4 * (size_t)WINDOWS_MAX}, \
    {"grid", "x,y,pitch,columns,rows of a grid of square windows", OPTION_LIST, "none", \
     -WINDOW_NUMBER_MAX, WINDOW_NUMBER_MAX, .live = true}, \
    {"file", "windows in columns called x, y, width and height", OPTION_WINDOWS, "none", .live = true}
/* clang-format on */

enum { WINDOW_SET_OPTION_COUNT = 3 };

/* A stage's `check`. The other functions need values that have passed it. */
const struct value *window_set_check(const struct value *values, struct error *error);

size_t window_set_count(const struct value *values);

/* Fails if a window covers no pixel of the image, or if together they cover too many. */
bool window_set_fits(const struct value *values, const struct extent *extent, struct error *error);

/* The pixels of the image whose centres lie in the window of this index. */
struct window window_set_seen(const struct value *values, size_t index,
                              const struct extent *extent);

/* How many pixels of the image the windows cover, each counted once for each window. */
size_t window_set_area(const struct value *values, const struct extent *extent);
