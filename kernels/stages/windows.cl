/* == pieces == */
/* A work-group measures one piece. A work-item takes a block of PARTS vectors by RUN rows at a
 * time, within which narrow sums do. */
struct window_piece FIELDS_OF_window_piece;
struct piece_record FIELDS_OF_piece_record;

#define PARTS (SERIAL ? 1 : 4)

/* Of weights w at (x, y): the sums of w, w x and w y. */
typedef struct {
    Sums total, x, y;
} Centroid;

/* The same of one block: the weights of each column, and the sum of weight times row. */
typedef struct {
    VEC(PARTIAL) columns[PARTS], y;
} BlockCentroid;

typedef struct {
    Sums sum;
    Centroid weight, above;
    VEC(int) count, least, greatest;
} Totals;

INLINE void add_centroid(Centroid *centroid, const BlockCentroid *block, int x, int y) {
    VEC(PARTIAL) total = 0, across = 0;
    UNROLL
    for (int part = 0; part < PARTS; part++)
        total += block->columns[part], across += block->columns[part] * (PARTIAL)(part * LANES);
    ADD_TO(centroid->total, sums_of(total));
    ADD_TO(centroid->x, sums_of_products(total, TO(PARTIAL, x + BY_LANES(LANE)())));
    ADD_TO(centroid->y, sums_of_products(total, (VEC(PARTIAL))(PARTIAL)y));
    if (PARTS > 1)
        ADD_TO(centroid->x, sums_of(across));
    ADD_TO(centroid->y, sums_of(block->y));
}

/* (x, y) counts from the piece's corner. On a GPU the first block may begin left of the piece. Rows
 * past the piece's last repeat it, which changes no extreme, and are left out of the sums. */
INLINE void add_block(const Site *site, Totals *totals, struct window_piece piece, int x, int y) {
    const int rows = piece.height - y;
    VEC(PARTIAL) sum = 0;
    BlockCentroid weights = {0}, counts = {0};
#if !SERIAL
    UNROLL
#endif
    for (int row = 0; row < (SERIAL ? min(rows, RUN) : RUN); row++) {
        VEC(PARTIAL) row_weight = 0, row_count = 0;
        UNROLL
        for (int part = 0; part < PARTS; part++) {
            const int top = piece.top + y + (SERIAL ? row : min(row, rows - 1));
            const VEC(int) column = x + part * LANES + BY_LANES(LANE)();
            const VEC(PIXEL) pixels = TO(PIXEL, read_block(site, piece.left + x, top, part));
            VEC(int) valid = (TO(uint, column) < (uint)piece.width) & IS_VALID(pixels);
            totals->least = MIN(totals->least, SELECT(int, valid, rank_of(pixels), INT_MAX));
            totals->greatest = MAX(totals->greatest, SELECT(int, valid, rank_of(pixels), INT_MIN));

            if (!SERIAL)
                valid &= (VEC(int))rows > row;
#if IS_REAL(IN)
            ADD_TO(totals->sum, sums_of(SELECT(float, valid, pixels, 0)));
            totals->count += SELECT(int, valid, 1, 0);
#else
            sum += SELECT(PARTIAL, valid, TO(PARTIAL, pixels), 0);
#endif
            const Weight weight = weight_of(site, pixels, valid);
            weights.columns[part] += weight.excess, row_weight += weight.excess;
            counts.columns[part] += weight.above, row_count += weight.above;
        }
        weights.y += row_weight * (PARTIAL)row, counts.y += row_count * (PARTIAL)row;
    }
    add_centroid(&totals->weight, &weights, x, y);
#if !IS_REAL(IN)
    add_centroid(&totals->above, &counts, x, y);
    ADD_TO(totals->sum, sums_of(sum));
#endif
}

KERNEL {
    REDUCTION_MEMORY(memory, struct piece_record);
    ENTER_SITE;
    const struct window_piece piece =
        ((global const struct window_piece *)site->BUFFER(pieces))[get_group_id(0)];
    Totals totals = {0};
    totals.least = INT_MAX;
    totals.greatest = INT_MIN;
#if SERIAL
    for (int y = 0; y < piece.height; y += RUN)
        for (int x = 0; x < piece.width; x += LANES)
            add_block(site, &totals, piece, x, y);
#else
    const uint before = piece.left & 3, across = (before + piece.width + 3) / 4;
    for (uint block = ITEM; block < across * ((piece.height + RUN - 1) / RUN); block += GROUP_X)
        add_block(site, &totals, piece, block % across * 4 - before, block / across * RUN);
#endif
    struct piece_record own = {
        sums_total(totals.sum),
        sums_total(totals.weight.total),
        sums_total(totals.weight.x),
        sums_total(totals.weight.y),
        sums_total(IS_REAL(IN) ? sums_of(TO(TERM_TYPE, totals.count)) : totals.above.total),
        sums_total(totals.above.x),
        sums_total(totals.above.y),
        keys_greatest(TO(long, ~totals.least)),
        keys_greatest(TO(long, totals.greatest)),
    };
    const int fields = sizeof own / sizeof(Field);
    group_reduce(memory, &own, fields, fields - 2,
                 (global struct piece_record *)output + get_group_id(0));
}
