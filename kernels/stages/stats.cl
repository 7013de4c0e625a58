/* == tiles == */
/* A work-group measures one tile, whose size is parameters 0 and 1. Parameter 2 is the value of a
 * saturated pixel. A work-item takes a block of RUN rows at a time, within which narrow sums do. */
struct stats_record FIELDS_OF_stats_record;

#define RUN 12
#define NARROW_INTEGERS (!IS_REAL(IN) && !WIDE_INTEGERS)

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

/* The greatest pixel of a block, and its index there. The first of equal pixels wins. The rank of a
 * narrow integer has space for the inverted index under it, and then one comparison does. */
typedef struct {
    VEC(int) rank, index;
} Peak;

INLINE void offer_peak(Peak *peak, VEC(int) rank, VEC(int) valid, int index) {
#if NARROW_INTEGERS
    peak->rank = MAX(peak->rank, SELECT(int, valid, rank * 256 + (255 - index), INT_MIN));
#else
    VEC(int) wins = valid & ((rank > peak->rank) | (peak->index < 0));
    peak->rank = SELECT(int, wins, rank, peak->rank);
    peak->index = SELECT(int, wins, index, peak->index);
#endif
}

INLINE void add_peak(Totals *totals, Peak peak, int x, int y) {
#if NARROW_INTEGERS
    peak = (Peak){peak.rank >> 8, SELECT(int, peak.rank == INT_MIN, -1, ~peak.rank & 255)};
#endif
    VEC(int)
    position = (y + (peak.index >> 2)) * 65536 + (x + (peak.index & 3) * LANES) + BY_LANES(LANE)();
    VEC(long) key = TO(long, peak.rank) << 32 | TO(long, TO(uint, ~position));
    totals->greatest = MAX(totals->greatest, SELECT(long, peak.index >= 0, key, LEAST(long)));
}

/* Adds the weights of a block's rows, the first of which is at `y`. Integers are first summed about
 * that row, which needs fewer bits. */
INLINE void add_row_moments(LaneMoments *moments, const VEC(PARTIAL) * weights, int y) {
#if IS_REAL(IN)
    UNROLL
    for (int row = 0; row < RUN; row++)
        ADD_MOMENTS(*moments, weights[row], (VEC(int))(y + row));
#else
    VEC(PARTIAL) total = 0, first = 0, second = 0;
    UNROLL
    for (int row = 0; row < RUN; row++)
        total += weights[row], first += weights[row] * row, second += weights[row] * (row * row);
    ADD_MOMENTS(*moments, total, (VEC(int))y);
    moments->first += TO(long, first);
    moments->second += TO(long, second) + TO(long, first) * (2 * y);
#endif
}

/* Rows past the frame's last repeat it, which changes no extreme, and are left out of the sums. */
INLINE void add_block(const Site *site, Totals *totals, int left, int top, int x, int y) {
    const int rows = site->launch->height - (top + y);
    const VEC(int) columns =
        ALIGNED ? BLOCK_WIDTH : site->launch->width - (left + x) - BY_LANES(LANE)();
    VEC(PARTIAL) sum = 0, column_weights[4] = {0}, column_counts[4] = {0};
    VEC(PARTIAL) row_weights[RUN], row_counts[RUN];
    Peak peak = {(VEC(int))INT_MIN, (VEC(int))(-1)};
#if !SERIAL
    UNROLL
#endif
    for (int row = 0; row < RUN; row++) {
        VEC(PARTIAL) row_weight = 0, row_count = 0;
        UNROLL
        for (int part = 0; part < 4; part++) {
            VEC(PIXEL)
            pixels = TO(PIXEL, read_block(site, left + x, top + y + min(row, rows - 1), part));
            VEC(int) valid = (columns > part * LANES) & IS_VALID(pixels), rank = rank_of(pixels);
            totals->least = MIN(totals->least, SELECT(int, valid, rank, INT_MAX));
            offer_peak(&peak, rank, valid, 4 * row + part);

            valid &= (VEC(int))rows > row;
            VEC(PIXEL) values = SELECT(PIXEL, valid, pixels, 0);
            add_values(totals, values, &sum);
            totals->count += SELECT(int, valid, 1, 0);
            totals->saturated += SELECT(int, values >= NUMBER(PIXEL, 2), 1, 0);

            const Weight weight = weight_of(site, pixels, valid);
            column_weights[part] += weight.excess, row_weight += weight.excess;
            column_counts[part] += weight.above, row_count += weight.above;
        }
        row_weights[row] = row_weight, row_counts[row] = row_count;
    }
    add_row_moments(&totals->weight_y, row_weights, y);
    if (FRACTIONAL_LEVEL)
        add_row_moments(&totals->above_y, row_counts, y);
    UNROLL
    for (int part = 0; part < 4; part++) {
        VEC(int) positions = x + part * LANES + BY_LANES(LANE)();
        ADD_MOMENTS(totals->weight_x, column_weights[part], positions);
        if (FRACTIONAL_LEVEL)
            ADD_MOMENTS(totals->above_x, column_counts[part], positions);
    }
    ADD_TO(totals->sum, sums_of(sum));
    add_peak(totals, peak, left + x, top + y);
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
    /* On a GPU a tile has a block for each work-item, and without a loop the totals take no
     * registers until the end. */
    const int blocks = GROUP_X == 128 ? 128 : across * (height / RUN);
    for (int turn = 0; turn < blocks / GROUP_X; turn++) {
        int block = turn * GROUP_X + ITEM;
        int x = block % across * BLOCK_WIDTH, y = block / across * RUN;
        if (left + x < launch.width && top + y < launch.height)
            add_block(site, &totals, left, top, x, y);
    }
    struct stats_record own = {
        moments_total(totals.above_x),
        moments_total(totals.above_y),
        sums_total(totals.upper_squares),
        sums_total(sums_of(TO(TERM_TYPE, totals.count))),
        sums_total(sums_of(TO(TERM_TYPE, totals.saturated))),
        sums_total(totals.sum),
        sums_total(totals.squares),
        moments_total(totals.weight_x),
        moments_total(totals.weight_y),
        keys_greatest(TO(long, ~totals.least)),
        keys_greatest(totals.greatest),
    };
    global struct stats_record *record = (global struct stats_record *)output +
                                         get_group_id(1) * get_num_groups(0) + get_group_id(0);
    const int first = FRACTIONAL_LEVEL ? 0 : WIDE_INTEGERS ? 6 : IS_REAL(IN) ? 7 : 8;
    const int fields = sizeof own / sizeof(Field) - first;
    group_reduce(memory, (Field *)&own + first, fields, fields - 2, (global Field *)record + first);
}
