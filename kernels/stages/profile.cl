/* == lines == */
/* A work-group sums as many neighbouring lines as parameter 1 says, at most GROUP_LINES. The lines
 * are columns if parameter 2 is set, and otherwise rows. */
struct line_record FIELDS_OF_line_record;

#define RUN (SERIAL ? 8 : 4) /* loads that are under way together */

/* A whole line of 16-bit pixels fits an int. */
#define NARROW (!IS_REAL(IN) && MOST(IN) <= 65535)

typedef struct {
#if NARROW
    VEC(int) sums;
#else
    Sums sums;
#endif
    VEC(int) counts;
} Totals;

INLINE void add_pixels(Totals *totals, VEC(IN) pixels, VEC(int) inside) {
    VEC(int) valid = inside & TO(int, IS_VALID(pixels));
#if NARROW
    totals->sums += SELECT(int, valid, TO(int, pixels), 0);
#else
    ADD_TO(totals->sums, sums_of(SELECT(IN, valid, pixels, 0)));
#endif
    totals->counts += SELECT(int, valid, 1, 0);
}

INLINE struct line_record record_of_lane(const Totals *totals, int lane) {
#if NARROW
    Sum sum = ((const int *)&totals->sums)[lane];
#else
    Sum sum = sums_lane(&totals->sums, lane);
#endif
    return (struct line_record){sum, ((const int *)&totals->counts)[lane]};
}

INLINE struct line_record join(struct line_record a, struct line_record b) {
    return (struct line_record){sum_add(a.sum, b.sum), a.count + b.count};
}

#if SERIAL
#define ALL_INSIDE ((VEC(int))(-1))

INLINE void sum_columns(const Site *site, int first, int count,
                        global struct line_record *records) {
    const int height = site->launch->height, vectors = (count + LANES - 1) / LANES;
    Totals totals[GROUP_LINES / LANES];
    for (int i = 0; i < vectors; i++)
        totals[i] = (Totals){0};
    for (int top = 0; top < height; top += RUN) {
        for (int i = 0; i < vectors; i++) {
            Totals own = totals[i];
            UNROLL
            for (int row = 0; row < RUN; row++)
                if (top + row < height)
                    add_pixels(&own, read_block(site, first + i * LANES, top + row, 0), ALL_INSIDE);
            totals[i] = own;
        }
    }
    for (int i = 0; i < count; i++)
        records[i] = record_of_lane(&totals[i / LANES], i % LANES);
}

INLINE struct line_record sum_row(const Site *site, int y) {
    const int width = site->launch->width;
    Totals totals = {0};
    int x = 0;
    for (; x + LANES < width; x += LANES)
        add_pixels(&totals, read_block(site, x, y, 0), ALL_INSIDE);
    add_pixels(&totals, read_block(site, x, y, 0), BY_LANES(LANE)() < width - x);
    struct line_record record = record_of_lane(&totals, 0);
    for (int lane = 1; lane < LANES; lane++)
        record = join(record, record_of_lane(&totals, lane));
    return record;
}

KERNEL {
    ENTER_SITE;
    const bool columns = PARAMETER(2).whole;
    const int first = get_group_id(0) * PARAMETER(1).whole;
    const int count = min(PARAMETER(1).whole, (columns ? launch.width : launch.height) - first);
    global struct line_record *records = (global struct line_record *)output + first;
    if (columns)
        sum_columns(site, first, count, records);
    else
        for (int i = 0; i < count; i++)
            records[i] = sum_row(site, first + i);
}
#else
/* Each work-item has four partial sums, one for each pixel of the blocks that it reads. */
#define LINE_ITEMS (GROUP_X / GROUP_LINES)
#define LINE_PARTIALS (4 * LINE_ITEMS)

/* Adds the blocks at (x, y) and from there on, each (dx, dy) after the last. */
INLINE void add_blocks(const Site *site, Totals totals[4], int x, int y, int dx, int dy) {
    const int width = site->launch->width, height = site->launch->height;
    for (; x < width && y < height; x += RUN * dx, y += RUN * dy) {
        UNROLL
        for (int i = 0; i < RUN; i++) {
            int columns_left = y + i * dy < height ? width - (x + i * dx) : 0;
            int steps = columns_left > 0 ? i : 0;
            UNROLL
            for (int part = 0; part < 4; part++)
                add_pixels(&totals[part], read_block(site, x + steps * dx, y + steps * dy, part),
                           part < columns_left);
        }
    }
}

KERNEL {
    local Sum sums[GROUP_LINES][LINE_PARTIALS + 1];
    local int counts[GROUP_LINES][LINE_PARTIALS + 1];
    ENTER_SITE;
    const bool columns = PARAMETER(2).whole;
    const int first = get_group_id(0) * GROUP_LINES;
    const int across = columns ? GROUP_LINES / 4 : LINE_ITEMS;
    const int x = 4 * (ITEM & (across - 1)), y = ITEM >> popcount(across - 1);
    Totals totals[4] = {0};
    add_blocks(site, totals, columns ? first + x : x, columns ? y : first + y,
               columns ? 0 : LINE_PARTIALS, columns ? LINE_PARTIALS : 0);
    UNROLL
    for (int part = 0; part < 4; part++) {
        int line = columns ? x + part : y, place = columns ? y : x + part;
        struct line_record own = record_of_lane(&totals[part], 0);
        sums[line][place] = own.sum, counts[line][place] = own.count;
    }

    /* Each round joins four partial sums into one. */
    const int line = ITEM % GROUP_LINES, place = ITEM / GROUP_LINES;
    UNROLL
    for (int left = LINE_PARTIALS; left > 1; left = (left + 3) / 4) {
        const int kept = (left + 3) / 4;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (place < kept) {
            Sum sum = sums[line][place];
            int count = counts[line][place];
            UNROLL
            for (int i = 1; i < 4; i++) {
                if (i * kept < left) {
                    sum = sum_add(sum, sums[line][place + i * kept]);
                    count += counts[line][place + i * kept];
                }
            }
            sums[line][place] = sum, counts[line][place] = count;
        }
    }
    if (place == 0 && first + line < (columns ? launch.width : launch.height))
        ((global struct line_record *)output)[first + line] =
            (struct line_record){sums[line][0], counts[line][0]};
}
#endif
