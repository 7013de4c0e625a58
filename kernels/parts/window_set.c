#include "kernels/parts/window_set.h"

#include <stdlib.h>
#include <sys/param.h>

#include "proto/base/quantity.h"

enum { LIST, GRID, CSV };
enum { GRID_X, GRID_Y, PITCH, COLUMNS, ROWS, GRID_NUMBERS };

/* The windows may cover this many times the image's pixels, and always AREA_ALLOWED pixels. */
enum { OVERLAP_MAX = 16, AREA_ALLOWED = 1 << 22 };

/* Options */

static bool check_list(const struct value *list, struct error *error) {
    if (list->count % 4)
        return FAIL(error, "the list has %zu numbers; give four for each window: x,y,width,height",
                    list->count);
    for (size_t i = 0; i < list->count; i++)
        if (i % 4 >= 2 && list->list[i] < 1)
            return FAIL(error, "window %zu has a %s of %g; give 1 or more", i / 4 + 1,
                        i % 4 == 2 ? "width" : "height", list->list[i]);
    return true;
}

static bool check_grid(const struct value *grid, struct error *error) {
    const double *numbers = grid->list;
    if (grid->count != GRID_NUMBERS)
        return FAIL(error, "the grid has %zu numbers; give five: x,y,pitch,columns,rows",
                    grid->count);
    if (numbers[PITCH] < 1 || numbers[PITCH] > SIDE_MAX)
        return FAIL(error, "the pitch is %g; give 1 to %d", numbers[PITCH], SIDE_MAX);
    for (size_t i = COLUMNS; i <= ROWS; i++)
        if (numbers[i] < 1 || numbers[i] != floor(numbers[i]))
            return FAIL(error, "the grid has %g %s; give a whole number of 1 or more", numbers[i],
                        i == COLUMNS ? "columns" : "rows");
    return numbers[COLUMNS] * numbers[ROWS] <= WINDOWS_MAX ||
           FAIL(error, "a grid of %.0fx%.0f is past the limit of %s windows; use a smaller one",
                numbers[COLUMNS], numbers[ROWS], grouped(WINDOWS_MAX).text);
}

const struct value *window_set_check(const struct value *values, struct error *error) {
    if (values[LIST].set + values[GRID].set + values[CSV].set != 1) {
        error_set(error, "give exactly one of list=x,y,width,height,..., "
                         "grid=x,y,pitch,columns,rows and file=NAME; \"none\" removes one");
        return &values[values[CSV].set ? CSV : GRID];
    }
    if (values[LIST].set && !check_list(&values[LIST], error))
        return &values[LIST];
    return values[GRID].set && !check_grid(&values[GRID], error) ? &values[GRID] : NULL;
}

size_t window_set_count(const struct value *values) {
    if (values[GRID].set)
        return (size_t)(values[GRID].list[COLUMNS] * values[GRID].list[ROWS]);
    return values[LIST].set ? values[LIST].count / 4 : (size_t)values[CSV].image->height;
}

/* Neighbouring cells get their common edge from the same arithmetic. */
static struct window grid_cell(const double *grid, size_t index) {
    div_t cell = div((int)index, (int)grid[COLUMNS]);
    return (struct window){window_edge(grid[GRID_X] + cell.rem * grid[PITCH]),
                           window_edge(grid[GRID_Y] + cell.quot * grid[PITCH]),
                           window_edge(grid[GRID_X] + (cell.rem + 1) * grid[PITCH]),
                           window_edge(grid[GRID_Y] + (cell.quot + 1) * grid[PITCH])};
}

static struct window original_window(const struct value *values, size_t index) {
    if (values[GRID].set)
        return grid_cell(values[GRID].list, index);
    if (values[CSV].set)
        return calibration_window(values[CSV].image, index);
    const double *numbers = &values[LIST].list[4 * index];
    return window_at(numbers[0], numbers[1], numbers[2], numbers[3]);
}

/* In the image */

static int first_pixel_from(double position, int size) {
    return (int)ceil(MIN(MAX(position, 0), size));
}

/* A window's border is half a pixel before its first pixel's centre, and a binned pixel's centre
 * may lie exactly there. Moving the border by a quarter gives that pixel to the window before. */
struct window window_set_seen(const struct value *values, size_t index,
                              const struct extent *extent) {
    struct window window = original_window(values, index);
    struct point a =
        mapping_to_seen(&extent->mapping, (struct point){window.left - 0.25, window.top - 0.25});
    struct point b = mapping_to_seen(&extent->mapping,
                                     (struct point){window.right - 0.25, window.bottom - 0.25});
    return (struct window){first_pixel_from(MIN(a.x, b.x), extent->width),
                           first_pixel_from(MIN(a.y, b.y), extent->height),
                           first_pixel_from(MAX(a.x, b.x), extent->width),
                           first_pixel_from(MAX(a.y, b.y), extent->height)};
}

static size_t area_of(struct window window) {
    return (size_t)(window.right - window.left) * (size_t)(window.bottom - window.top);
}

size_t window_set_area(const struct value *values, const struct extent *extent) {
    size_t area = 0;
    for (size_t i = 0; i < window_set_count(values); i++)
        area += area_of(window_set_seen(values, i, extent));
    return area;
}

/* The pixels of the original frame from which the image was made. */
static struct window original_frame(const struct extent *extent) {
    struct point a = mapping_to_original(&extent->mapping, (struct point){-0.5, -0.5});
    struct point b = mapping_to_original(&extent->mapping,
                                         (struct point){extent->width - 0.5, extent->height - 0.5});
    return (struct window){window_edge(MIN(a.x, b.x)), window_edge(MIN(a.y, b.y)),
                           window_edge(MAX(a.x, b.x)), window_edge(MAX(a.y, b.y))};
}

static bool refuse_window(const struct value *values, size_t index, const struct extent *extent,
                          struct error *error) {
    struct window window = original_window(values, index), frame = original_frame(extent);
    if (window.right <= frame.left || window.left >= frame.right || window.bottom <= frame.top ||
        window.top >= frame.bottom)
        error_set(error,
                  "it lies outside the frame, which has x from %d to %d and y from %d to %d; move "
                  "or remove it",
                  frame.left, frame.right - 1, frame.top, frame.bottom - 1);
    else
        error_set(error, "it contains the centre of no binned pixel; enlarge it, or bin less");
    error_prefix(error, "window %zu of %s%s (x=%d y=%d width=%d height=%d)", index + 1,
                 values[CSV].set    ? values[CSV].name.text
                 : values[GRID].set ? "the grid"
                                    : "the list",
                 values[CSV].set ? ".csv" : "", window.left, window.top, window.right - window.left,
                 window.bottom - window.top);
    return false;
}

bool window_set_fits(const struct value *values, const struct extent *extent, struct error *error) {
    for (size_t i = 0; i < window_set_count(values); i++)
        if (!area_of(window_set_seen(values, i, extent)))
            return refuse_window(values, i, extent, error);
    size_t area = window_set_area(values, extent);
    size_t limit = MAX((size_t)OVERLAP_MAX * extent->width * extent->height, AREA_ALLOWED);
    return area <= limit ||
           FAIL(error,
                "the windows cover %s pixels in all, which is past the limit of %s for a frame of "
                "%dx%d; use fewer windows, or let them overlap less",
                grouped(area).text, grouped(limit).text, extent->width, extent->height);
}
