/* == tiles == */
/* A work-group measures one tile, whose size is parameters 0 and 1. Parameter 2 is the value of a
 * saturated pixel. A work-item takes a block of RUN rows at a time, within which narrow sums do. */
struct stats_record FIELDS_OF_stats_record;

#define RUN 12
#define WIDE_INTEGERS (MOST(IN) > 65535)

/* PIXEL holds a pixel, and PARTIAL a block's sum of pixels or weights. */
#if IS_REAL(IN)
#define PIXEL float
#define PARTIAL float
#elif WIDE_INTEGERS
#define PIXEL IN
#define PARTIAL long
#else
#define PIXEL int
#define PARTIAL int
#endif

/* An int that sorts as the pixels do. */
INLINE VEC(int) rank_of(VEC(PIXEL) pixels) {
#if IS_REAL(IN)
    VEC(int) bits = BY_LANES(AS)(int, float, pixels + 0.0f); /* which makes -0 into 0 */
    return bits ^ (bits >> 31 & INT_MAX);
#else
    return TO(int, pixels) ^ (MOST(IN) > INT_MAX ? INT_MIN : 0);
#endif
}

typedef struct {
    Sums sum, squares, upper_squares;
    LaneMoments weight_x, weight_y, above_x, above_y;
    VEC(int) count, saturated, least;
    VEC(long) greatest; /* the rank, and under it the inverted position, so that the first wins */
} Totals;

INLINE void add_values(Totals *totals, VEC(PIXEL) values, VEC(PARTIAL) * partial) {
#if IS_REAL(IN)
    ADD_TO(totals->sum, sums_of(values));
    ADD_TO(totals->squares, sums_of_products(values, values));
#elif WIDE_INTEGERS
    VEC(long) low = TO(long, values) & 65535, high = TO(long, values >> 16);
    VEC(long) middle = 2 * high * low;
    totals->squares += low * low + ((middle & 65535) << 16);
    totals->upper_squares += high * high + (middle >> 16);
    *partial += TO(long, values);
#else
    totals->squares += TO(long, TO(uint, values) * TO(uint, values));
    *partial += values;
#endif
}

INLINE void add_block(const Site *site, Totals *totals, int left, int top, int x, int y) {
    const int rows = min(RUN, site->launch->height - (top + y));
    const VEC(int) columns_left = site->launch->width - (left + x) - BY_LANES(LANE)();
    const PARTIAL base = LEVEL_BASE;
    const float rest = LEVEL_REST;
    VEC(PARTIAL) sum = 0, column_weights[4] = {0};
    VEC(int) column_counts[4] = {0}, greatest = INT_MIN, place = -1;
#if !SERIAL
    UNROLL
#endif
    for (int row = 0; row < RUN; row++) {
        if (SERIAL && row >= rows)
            break;
        VEC(PARTIAL) row_weight = 0;
        VEC(int) row_count = 0;
        UNROLL
        for (int part = 0; part < 4; part++) {
            VEC(PIXEL)
            pixels = TO(PIXEL, read_block(site, left + x, top + y + min(row, rows - 1), part));
            VEC(int) valid = ((row < rows ? columns_left : 0) > part * LANES) & IS_VALID(pixels);
            VEC(int) rank = rank_of(pixels);
            add_values(totals, SELECT(PIXEL, valid, pixels, 0), &sum);
            totals->count += SELECT(int, valid, 1, 0);
            totals->saturated += SELECT(int, valid &(pixels >= NUMBER(PIXEL, 2)), 1, 0);
            totals->least = SELECT(int, valid &(rank < totals->least), rank, totals->least);
            VEC(int) is_greatest = valid & ((rank > greatest) | (WIDE_INTEGERS ? place < 0 : 0));
            greatest = SELECT(int, is_greatest, rank, greatest);
            place = SELECT(int, is_greatest, row << 16 | part * LANES, place);

            VEC(PARTIAL) weight = TO(PARTIAL, pixels) - base;
            VEC(int) above = valid & TO(int, weight > (PARTIAL)0);
#if IS_REAL(IN)
            weight -= rest;
#endif
            weight = SELECT(PARTIAL, above, weight, 0);
            column_weights[part] += weight, row_weight += weight;
            column_counts[part] += SELECT(int, above, 1, 0), row_count += SELECT(int, above, 1, 0);
        }
        ADD_MOMENTS(totals->weight_y, row_weight, (VEC(int))(y + row));
#if !IS_REAL(IN)
        if (rest != 0)
            ADD_MOMENTS(totals->above_y, row_count, (VEC(int))(y + row));
#endif
    }
    UNROLL
    for (int part = 0; part < 4; part++) {
        VEC(int) columns = x + part * LANES + BY_LANES(LANE)();
        ADD_MOMENTS(totals->weight_x, column_weights[part], columns);
#if !IS_REAL(IN)
        ADD_MOMENTS(totals->above_x, column_counts[part], columns);
#endif
    }
    ADD_TO(totals->sum, sums_of(sum));
    VEC(int) position = place + ((top + y) << 16 | (left + x)) + BY_LANES(LANE)();
    VEC(long) key = TO(long, greatest) << 32 | TO(long, TO(uint, ~position));
    totals->greatest = MAX(totals->greatest, SELECT(long, place >= 0, key, LEAST(long)));
}

KERNEL {
    REDUCTION_MEMORY(memory, struct stats_record);
    ENTER_SITE;
    const int width = PARAMETER(0).whole, height = PARAMETER(1).whole;
    const int left = get_group_id(0) * width, top = get_group_id(1) * height;
    const int across = width / BLOCK_WIDTH;
    Totals totals = {0};
    totals.least = INT_MAX;
    totals.greatest = LEAST(long);
    for (int block = ITEM; block < across * (height / RUN); block += GROUP_X) {
        int x = block % across * BLOCK_WIDTH, y = block / across * RUN;
        if (left + x < launch.width && top + y < launch.height)
            add_block(site, &totals, left, top, x, y);
    }
    struct stats_record own = {
        sums_total(sums_of(TO(TERM_TYPE, totals.count))),
        sums_total(sums_of(TO(TERM_TYPE, totals.saturated))),
        sums_total(totals.sum),
        sums_total(totals.squares),
        sums_total(totals.upper_squares),
        moments_total(totals.weight_x),
        moments_total(totals.weight_y),
        moments_total(totals.above_x),
        moments_total(totals.above_y),
        keys_greatest(TO(long, ~totals.least)),
        keys_greatest(totals.greatest),
    };
    int tile = get_group_id(1) * get_num_groups(0) + get_group_id(0), fields = sizeof own / 8;
    group_reduce(memory, &own, fields, fields - 2, (global struct stats_record *)output + tile);
}
