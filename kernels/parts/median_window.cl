/* The 3x3 median, for a global step that goes down a block row by row. It needs graph/ranks.cl,
 * with a PAIR_PHASE of -1. A window holds three rows of a block, each in four parts, with the pixel
 * before and the pixel after as two more parts. The frame's border is replicated. */

#define WIDTH (site->launch->width)
#define HEIGHT (site->launch->height)
#define COLUMNS(x, part) ((x) + (part)*LANES + BY_LANES(LANE)())

/* Makes an infinite pixel missing, as NaN is. */
#if IS_REAL(IN)
#define FINITE(pixels) (((pixels) < INFINITY) & ((pixels) > -INFINITY) ? (pixels) : NAN)
#else
#define FINITE(pixels) (pixels)
#endif

typedef struct {
    VEC(IN) parts[6];
} WindowRow;

typedef struct {
    WindowRow rows[3];
} Window;

INLINE WindowRow read_row(const Site *site, int x, int y) {
    y = clamp(y, 0, HEIGHT - 1);
    WindowRow row;
    row.parts[0] = (IN)FINITE(read_pixel(site, max(x - 1, 0), y));
    row.parts[5] = (IN)FINITE(read_pixel(site, min(x + BLOCK_WIDTH, WIDTH - 1), y));
    UNROLL
    for (int part = 0; part < 4; part++)
        row.parts[part + 1] = SELECT(IN, COLUMNS(x, part) < WIDTH,
                                     FINITE(read_block(site, x, y, part)), row.parts[5]);
    return row;
}

/* A window that move_window then centres on row y. */
INLINE Window window_before(const Site *site, int x, int y) {
    WindowRow above = read_row(site, x, y - 1);
    return (Window){{above, above, read_row(site, x, y)}};
}

INLINE Window move_window(const Site *site, Window window, int x, int y) {
    return (Window){{window.rows[1], window.rows[2], read_row(site, x, y + 1)}};
}

/* The lanes of a and then b, from lane `first` on. */
#if LANES == 1
#define LANES_FROM(a, b, first) ((first) ? (b) : (a))
#else
#define LANES_FROM(a, b, first) __builtin_shufflevector(a, b, EACH_LANE(SPACED, 0, first, 1, 1))
#endif

INLINE VEC(IN) neighbours(WindowRow row, int part, int dx) {
    VEC(IN) before = row.parts[part], own = row.parts[part + 1], after = row.parts[part + 2];
    return dx < 0 ? LANES_FROM(before, own, LANES - 1) : dx > 0 ? LANES_FROM(own, after, 1) : own;
}

#undef AT
#define AT(dx, dy) neighbours(window.rows[(dy) + 1], part, dx)

INLINE VEC(IN) median_in(Window window, int part) {
    MEDIAN_OF_NINE(median, 1);
    return median;
}
