/* The four steps of docs/measuring.md, "beam". In each pass every work-group writes one record of
 * sums. In the next pass every work-group adds up all of those records, and so all come to the same
 * state without waiting for each other. The first group stores that state in the output. */

/* == shared == */
typedef struct beam_record FIELDS_OF_beam_record Record;
typedef struct beam_state FIELDS_OF_beam_state State;

#define PREVIOUS_GROUPS PARAMETER(1).whole
#define PASS PARAMETER(2).whole
#define CLIP REAL_PARAMETER(3) /* negative for `off` */
#define STATES ((global State *)output)

/* Records */

#define SUMS 6
#define NO_RECORD ((Record){.key = LEAST(long)})

/* The records of even passes come first. Those passes all have the same number of groups. */
INLINE global Record *records_of(const Site *site, int pass) {
    int even_groups = PASS & 1 ? PREVIOUS_GROUPS : get_num_groups(0);
    return (global Record *)site->BUFFER(records) + (pass & 1) * even_groups;
}

INLINE void write_record(const Site *site, local Field *memory, Record own) {
    group_reduce(memory, &own, SUMS + 1, SUMS, records_of(site, PASS) + get_group_id(0));
}

/* The total of the previous pass's records. */
INLINE Record read_records(const Site *site, local Field *memory) {
    Record all = NO_RECORD;
    for (int group = ITEM; group < PREVIOUS_GROUPS; group += GROUP_X) {
        global const Field *fields = (global const Field *)(records_of(site, PASS - 1) + group);
        UNROLL
        for (int i = 0; i <= SUMS; i++)
            ((Field *)&all)[i] = fields_join(((Field *)&all)[i], fields[i], i < SUMS);
    }
    group_reduce_to_all(memory, &all, SUMS + 1, SUMS);
    return all;
}

INLINE void write_state(const Site *site, global uchar *output, State state) {
    if (get_global_id(0) == 0)
        STATES[PASS] = state;
}

/* Means and variances. Nearly equal terms are subtracted before they are rounded to one float. */

INLINE float value_of(Sum sum) {
    return sum.value + sum.error;
}

/* a - factor b */
INLINE float difference(Sum a, float factor, Sum b) {
    Sums products = sums_of_products((VEC(float))(-factor), (VEC(float))b.value);
    return value_of(sum_add(a, sums_lane(&products, 0))) - factor * b.error;
}

INLINE float mean_of(Sum total, Sum u) {
    float share = 1 / value_of(total), mean = value_of(u) * share;
    return mean + difference(u, mean, total) * share;
}

INLINE float covariance_of(Sum total, Sum u, Sum v, Sum uv) {
    float mean = mean_of(total, u);
    float scatter = difference(uv, mean, v) - difference(u, mean, total) * mean_of(total, v);
    return scatter * (1 / value_of(total));
}

INLINE float deviation_of(Record record) {
    float variance = covariance_of(record.total, record.u, record.u, record.uu);
    return IS_VALID(variance) ? sqrt(fmax(variance, 0.0f)) : NAN;
}

/* Blocks of BLOCK_WIDTH by BLOCK_ROWS pixels. Each group takes a run of them, in reading order. */

typedef struct {
    int left, top, across; /* of the area that the blocks cover */
    int next, end;         /* this work-item's blocks */
} Blocks;

/* `right` and `bottom` are the last column and row. */
INLINE Blocks blocks_over(int left, int top, int right, int bottom) {
    left &= ~3;
    int across = (right - left) / BLOCK_WIDTH + 1;
    int count = across * ((bottom - top) / BLOCK_ROWS + 1), groups = get_num_groups(0);
    int share = (count + groups - 1) / groups, first = get_group_id(0) * share;
    return (Blocks){left, top, across, first + ITEM, min(first + share, count)};
}

INLINE int2 block_corner(Blocks blocks, int block) {
    return (int2)(blocks.left + block % blocks.across * BLOCK_WIDTH,
                  blocks.top + block / blocks.across * BLOCK_ROWS);
}

#define FRAME_BLOCKS blocks_over(0, 0, WIDTH - 1, HEIGHT - 1)

/* Unrolling lets a GPU load all rows of a block at once. Other compilers would take too long, and
 * so would the median of floats. */
#if defined(__NV_CL_C_VERSION) && !(IS_REAL(IN) && TAKES_MEDIANS)
#define UNROLL_ROWS UNROLL
#else
#define UNROLL_ROWS _Pragma("unroll 1")
#endif

/* Part of a block's row as floats, which are NaN outside the frame. */
INLINE VEC(float) inside_frame(const Site *site, VEC(IN) pixels, int x, int y, int part) {
    return SELECT(float, COLUMNS(x, part) < (y < HEIGHT ? WIDTH : 0), TO(float, pixels), NAN);
}

/* Sums of pixel values, for the corners and the background. Values count from a nearby offset, so
 * that a high background takes no precision from a small noise. */

INLINE float corner_offset(const Site *site) {
    float first = read_pixel(site, 0, 0);
    return isfinite(first) ? first : 0;
}

typedef struct {
    VEC(int) count;
    Sums sum, squares;
} ValueSums;

INLINE void add_values(ValueSums *sums, VEC(float) values, VEC(int) counts) {
    values = SELECT(float, counts, values, 0.0f);
    sums->count += SELECT(int, counts, 1, 0);
    ADD_TO(sums->sum, sums_of(values));
    ADD_TO(sums->squares, sums_of_products(values, values));
}

INLINE Record record_of_values(ValueSums sums, long key) {
    return (Record){sums_total(sums_of(TO(float, sums.count))), sums_total(sums.sum),
                    .uu = sums_total(sums.squares), .key = key};
}

/* Moments, with u and v counted from the state's position. A row is summed first, then a block, and
 * then all blocks, so that few terms are ever added in single precision. */

typedef struct {
    VEC(float) total, u, uu;
} RowMoments;

typedef struct {
    VEC(float) total, u, v, uu, vv, uv;
} BlockMoments;

typedef struct {
    Sums total, u, v, uu, vv, uv;
} FrameMoments;

INLINE void add_weights(RowMoments *row, VEC(float) weights, VEC(float) u) {
    row->total += weights;
    row->u += weights * u;
    row->uu = MAD(weights * u, u, row->uu);
}

INLINE void add_row(BlockMoments *block, RowMoments row, VEC(float) v) {
    block->total += row.total, block->u += row.u, block->uu += row.uu;
    block->v += row.total * v;
    block->vv = MAD(row.total * v, v, block->vv);
    block->uv = MAD(row.u, v, block->uv);
}

INLINE void add_block(FrameMoments *frame, BlockMoments block) {
    ADD_TO(frame->total, sums_of(block.total)), ADD_TO(frame->uv, sums_of(block.uv));
    ADD_TO(frame->u, sums_of(block.u)), ADD_TO(frame->uu, sums_of(block.uu));
    ADD_TO(frame->v, sums_of(block.v)), ADD_TO(frame->vv, sums_of(block.vv));
}

INLINE Record record_of_moments(FrameMoments frame) {
    return (Record){sums_total(frame.total), sums_total(frame.u),  sums_total(frame.v),
                    sums_total(frame.uu),    sums_total(frame.vv), sums_total(frame.uv)};
}

/* == corners == */
KERNEL {
    REDUCTION_MEMORY(memory, Record);
    ENTER_SITE;
    const int width = max(WIDTH * 35 / 1000, 1), height = max(HEIGHT * 35 / 1000, 1);
    const int across = (width + LANES - 1) / LANES;
    const float offset = corner_offset(site);
    ValueSums sums = {0};
    for (int i = get_global_id(0); i < 4 * across * height; i += get_global_size(0)) {
        int x = i / 4 % across * LANES, y = i / 4 / across;
        int left = i & 1 ? WIDTH - width : 0, top = i & 2 ? HEIGHT - height : 0;
#if LANES == 1
        VEC(float) values = FINITE(read_pixel(site, left + x, top + y));
#else
        VEC(float) values = TO(float, FINITE(read_block(site, left + x, top + y, 0)));
#endif
        add_values(&sums, values - offset, IS_VALID(values) & (COLUMNS(x, 0) < width));
    }
    write_record(site, memory, record_of_values(sums, 0));
}

/* == background == */
#define WHOLE_BLOCK_SUMS (SERIAL && !IS_REAL(IN) && MOST(IN) <= 65535)

#if WHOLE_BLOCK_SUMS
/* A CPU is much faster with integers. `squares` wraps around; together with `upper`, the sum of the
 * squares' upper 16 bits, it still gives the exact sum. */
typedef struct {
    IN offset, limit;
    MASK(IN) width; /* of the block's part inside the frame */
    VEC(MASK(IN)) count;
    VEC(uint) sum, squares, upper;
    VEC(IN) peaks;
} BlockSums;

INLINE void add_part(BlockSums *block, Window window, int part) {
    VEC(MASK(IN)) inside = TO(MASK(IN), COLUMNS(0, part)) < block->width;
    VEC(MASK(IN)) counts = inside & (AT(0, 0) <= block->limit);
    VEC(uint) values = TO(uint, SELECT(IN, counts, AT(0, 0), block->offset)) - (uint)block->offset;
    block->count -= counts, block->sum += values;
    block->squares += values * values, block->upper += values * values >> 16;
    VEC(IN) medians = SELECT(IN, inside, median_in(window, part), block->peaks);
    block->peaks = MAX(medians, block->peaks);
}

/* Adds the pixels up to `limit` to the sums, and returns the greatest median in each lane. */
INLINE VEC(float)
    measure_block(const Site *site, int2 corner, float offset, float limit, ValueSums *sums) {
    BlockSums block = {offset, fmin(floor(limit), (float)MOST(IN)),
                       min(WIDTH - corner.x, BLOCK_WIDTH), .peaks = (IN)LEAST(IN)};
    Window window = window_before(site, corner.x, corner.y);
    for (int y = corner.y; y < min(corner.y + BLOCK_ROWS, HEIGHT); y++) {
        window = move_window(site, window, corner.x, y);
        /* PoCL would not unroll a loop here, and would then keep the window in memory. */
        add_part(&block, window, 0), add_part(&block, window, 1);
        add_part(&block, window, 2), add_part(&block, window, 3);
    }
    sums->count += TO(int, block.count);
    ADD_TO(sums->sum, sums_of(TO(float, TO(int, block.sum))));
    ADD_TO(sums->squares, sums_of(TO(float, TO(int, block.upper)) * 65536));
    ADD_TO(sums->squares, sums_of(TO(float, TO(int, block.squares - (block.upper << 16)))));
    return TO(float, block.peaks);
}
#endif

/* Also finds the greatest median of each block, and of all. The key holds that value, as an int
 * that sorts in the same order, and under it the number of its block. */
KERNEL {
    REDUCTION_MEMORY(memory, Record);
    ENTER_SITE;
    const Record corners = read_records(site, memory);
    const float mean = corner_offset(site) + mean_of(corners.total, corners.u);
    const float limit = mean + 3 * deviation_of(corners), offset = IS_REAL(IN) ? mean : rint(mean);
    write_state(site, output, (State){.background = offset});
    const Blocks blocks = FRAME_BLOCKS;
    ValueSums sums = {0};
    long key = LEAST(long);
    for (int block = blocks.next; block < blocks.end; block += GROUP_X) {
        const int2 corner = block_corner(blocks, block);
#if WHOLE_BLOCK_SUMS
        VEC(float) peaks = measure_block(site, corner, offset, limit, &sums);
#else
        Window window = window_before(site, corner.x, corner.y);
        VEC(float) peaks = -INFINITY;
        UNROLL_ROWS
        for (int i = 0; i < BLOCK_ROWS; i++) {
            const int y = corner.y + i;
            window = move_window(site, window, corner.x, y);
            UNROLL
            for (int part = 0; part < 4; part++) {
                VEC(float) values = inside_frame(site, AT(0, 0), corner.x, y, part);
                add_values(&sums, values - offset, values <= limit);
                VEC(float) medians = inside_frame(site, median_in(window, part), corner.x, y, part);
                peaks = MAX(medians, peaks);
            }
        }
#endif
        float peak = -INFINITY;
        for (int lane = 0; lane < LANES; lane++)
            peak = MAX(((const float *)&peaks)[lane], peak);
        BUFFER(block_peaks)[block] = peak;
        key = max(key, upsample(SORTABLE(as_int(peak)), (uint)block));
    }
    write_record(site, memory, record_of_values(sums, key));
}

/* == start == */
INLINE State first_state(const Site *site, float offset, Record record) {
    int rank = record.key >> 32;
    float greatest = as_float(SORTABLE(rank));
    int2 corner = block_corner(FRAME_BLOCKS, (int)record.key);
    State state = {.background = offset + mean_of(record.total, record.u),
                   .noise = deviation_of(record),
                   .x = corner.x,
                   .y = corner.y};
    state.peak = greatest - state.background;
    state.found = state.peak > 5 * state.noise;
    state.finished = !state.found;
    return state;
}

KERNEL {
    REDUCTION_MEMORY(memory, Record);
    ENTER_SITE;
    const State state = first_state(site, STATES[PASS - 1].background, read_records(site, memory));
    write_state(site, output, state);
    const float least = state.found ? state.peak / 2 : INFINITY;
    const Blocks blocks = FRAME_BLOCKS;
    FrameMoments moments = {0};
    for (int block = blocks.next; block < blocks.end; block += GROUP_X) {
        if (!(BUFFER(block_peaks)[block] - state.background >= least))
            continue;
        const int2 corner = block_corner(blocks, block);
        Window window = window_before(site, corner.x, corner.y);
        BlockMoments own = {0};
        UNROLL_ROWS
        for (int i = 0; i < BLOCK_ROWS; i++) {
            const int y = corner.y + i;
            window = move_window(site, window, corner.x, y);
            RowMoments row = {0};
            UNROLL
            for (int part = 0; part < 4; part++) {
                VEC(float) medians = inside_frame(site, median_in(window, part), corner.x, y, part);
                VEC(float) weights = medians - state.background;
                add_weights(&row, SELECT(float, weights >= least, weights, 0.0f),
                            TO(float, COLUMNS(corner.x, part)) - state.x);
            }
            add_row(&own, row, y - state.y);
        }
        add_block(&moments, own);
    }
    write_record(site, memory, record_of_moments(moments));
}

/* == refine == */
/* The difference between the variances along the two axes of the beam. */
INLINE float spread_of(State state) {
    return sqrt((state.xx - state.yy) * (state.xx - state.yy) + 4 * state.xy * state.xy);
}

/* The major and the minor diameter. */
INLINE float2 diameters_of(State state) {
    return sqrt(fmax(8 * (state.xx + state.yy + (float2)(1, -1) * spread_of(state)), 0.0f));
}

/* A unit vector along the major axis. */
INLINE float2 axis_of(State state) {
    float excess = state.xx - state.yy, spread = spread_of(state);
    float2 axis = excess >= 0 ? (float2)(spread + excess, 2 * state.xy)
                              : (float2)(2 * state.xy, spread - excess);
    return spread > 1e-9f ? axis / sqrt(axis.x * axis.x + axis.y * axis.y) : (float2)(1, 0);
}

INLINE State next_state(const Site *site, State before, Record moments) {
    State state = before;
    state.sum = value_of(moments.total);
    state.x += mean_of(moments.total, moments.u);
    state.y += mean_of(moments.total, moments.v);
    state.xx = covariance_of(moments.total, moments.u, moments.u, moments.uu);
    state.yy = covariance_of(moments.total, moments.v, moments.v, moments.vv);
    state.xy = covariance_of(moments.total, moments.u, moments.v, moments.uv);
    state.found = state.sum > 0 && isfinite(state.xx + state.yy + state.xy);

    float2 diameters = diameters_of(state);
    float4 moves =
        fabs((float4)(state.x - before.x, state.y - before.y, diameters - diameters_of(before)));
    float move = fmax(fmax(moves.x, moves.y), fmax(moves.z, moves.w));
    state.converged =
        state.found && PASS > FIRST_REFINEMENT && move < fmax(0.1f, 0.002f * diameters.x);
    state.finished = !state.found || state.converged || PASS == LAST_PASS;
    return state;
}

/* The blocks over a rectangle with these half sides, as far as it lies in the frame. */
INLINE Blocks blocks_around(const Site *site, State state, float2 axis, float2 halves) {
    float2 reach = fabs(axis) * halves.x + fabs(axis.yx) * halves.y;
    float2 centre = (float2)(state.x, state.y), last = (float2)(WIDTH - 1, HEIGHT - 1);
    float2 low = fmin(fmax(centre - reach, 0.0f), last);
    float2 high = fmin(fmax(centre + reach + 1, low), last);
    return blocks_over(low.x, low.y, high.x, high.y);
}

#if SERIAL
/* Most of the rectangle is background, which the clip leaves out. A CPU gains from skipping it. */
INLINE bool is_all_clipped(const Site *site, int x, int y, float background, float least) {
    VEC(IN) greatest = IS_REAL(IN) ? (IN)-MAXFLOAT : (IN)LEAST(IN);
    UNROLL
    for (int part = 0; part < 4; part++) {
        VEC(IN) pixels = read_block(site, x, min(y, HEIGHT - 1), part);
        greatest = MAX(pixels, greatest);
    }
    VEC(char) counts = TO(char, TO(float, greatest) - background >= least);
    return !(as_long2(counts).x | as_long2(counts).y);
}
#endif

INLINE Record moments_in_rectangle(const Site *site, State state) {
    const float2 axis = axis_of(state), halves = fmax(1.5f * diameters_of(state), 3.0f);
    const float least = CLIP < 0 ? -INFINITY : CLIP * state.noise;
    const Blocks blocks = blocks_around(site, state, axis, halves);
    FrameMoments moments = {0};
    for (int block = blocks.next; block < blocks.end; block += GROUP_X) {
        const int2 corner = block_corner(blocks, block);
        BlockMoments own = {0};
        UNROLL_ROWS
        for (int i = 0; i < BLOCK_ROWS; i++) {
            const int y = corner.y + i;
#if SERIAL
            if (is_all_clipped(site, corner.x, y, state.background, least))
                continue;
#endif
            const float v = y - state.y;
            RowMoments row = {0};
            UNROLL
            for (int part = 0; part < 4; part++) {
                VEC(IN) pixels = FINITE(read_block(site, corner.x, min(y, HEIGHT - 1), part));
                VEC(float)
                weights = inside_frame(site, pixels, corner.x, y, part) - state.background;
                VEC(float) u = TO(float, COLUMNS(corner.x, part)) - state.x;
                VEC(int)
                counts = (weights >= least) & (REAL_ABS(u * axis.x + v * axis.y) <= halves.x) &
                         (REAL_ABS(v * axis.x - u * axis.y) <= halves.y);
                add_weights(&row, SELECT(float, counts, weights, 0.0f), u);
            }
            add_row(&own, row, v);
        }
        add_block(&moments, own);
    }
    return record_of_moments(moments);
}

KERNEL {
    REDUCTION_MEMORY(memory, Record);
    ENTER_SITE;
    State state = STATES[PASS - 1];
    if (state.finished) {
        write_state(site, output, state);
        return;
    }
    state = next_state(site, state, read_records(site, memory));
    write_state(site, output, state);
    if (!state.finished)
        write_record(site, memory, moments_in_rectangle(site, state));
}
