/* Parameter 0 is the number of bins. The output is a histogram_measurement. The buffer `edges` has
 * the least ordinal that is in each bin or after it, and then the first ordinal past the last bin.
 * After those come two floats for estimating a pixel's bin: the first edge, and bins per unit. */

/* == edges == */
/* Fills `edges` where a limit is automatic, as fill_edges does on the host for given limits.
 * Parameters 1 and 2 say whether LOW and HIGH were given. */
typedef struct {
    SoftDouble low, high, step;
} Limits;

/* An automatic limit never passes a given one, and equal limits move apart by a half each, as
 * numpy's do. */
INLINE Limits limits_of(const Site *site) {
    const uint least = LEAST_ORDINAL, greatest = GREATEST_ORDINAL;
    const bool has_low = PARAMETER(1).whole, has_high = PARAMETER(2).whole;
    SoftDouble low = least <= greatest ? SOFT_VALUE_OF(least) : soft_whole(0);
    SoftDouble high = least <= greatest ? SOFT_VALUE_OF(greatest) : soft_whole(1);
    low = has_low ? SOFT_PARAMETER(LOW) : low;
    high = has_high ? SOFT_PARAMETER(HIGH) : high;
    if (soft_subtract(high, low).mantissa <= 0) {
        SoftDouble middle = has_low ? low : high;
        low = soft_add(middle, soft_scaled(-1, -1));
        high = soft_add(middle, soft_scaled(1, -1));
    }
    return (Limits){low, high,
                    soft_divide(soft_subtract(high, low), soft_whole(PARAMETER(0).whole))};
}

/* The last bin includes its upper edge. */
INLINE long edge_of(const Site *site, Limits limits, int index) {
    bool is_last = index == PARAMETER(0).whole;
    SoftDouble edge =
        is_last ? limits.high : soft_add(soft_multiply(soft_whole(index), limits.step), limits.low);
#if IS_REAL(IN)
    VEC(uint) ordinals = ordinals_of((VEC(float))soft_to_float(edge));
    return (long)LANE_OF(uint, ordinals, 0) + is_last;
#else
    return (is_last ? soft_floor(edge) + 1 : -soft_floor(soft_negate(edge))) - LEAST(IN);
#endif
}

KERNEL {
    ENTER_SITE;
    const int bins = PARAMETER(0).whole;
    Limits limits = limits_of(site);
    for (int i = ITEM; i <= bins; i += GROUP_X)
        BUFFER(edges)[i] = edge_of(site, limits, i);
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (ITEM == 0) {
        clear_extremes();
        *(global long2 *)output = (long2)(soft_bits(limits.low), soft_bits(limits.high));
        float2 terms = (float2)(soft_to_float(limits.low), 1 / soft_to_float(limits.step));
        BUFFER(edges)[bins + 1] = as_long(terms);
    }
}

/* == count == */
/* A work-group counts a share of the pixels into a slice of the bins, in local memory, and adds
 * that to the buffer `totals`. The last one to finish moves the totals to the output. So given
 * limits need only one launch. The two launches of parts/histogram.h take a GPU twice as long. */
typedef struct {
    global const long *edges; /* of the slice */
    int first_bin, bins;
    uint least, greatest; /* the ordinals that are in the slice */
    float low, scale;
} Slice;

INLINE Slice slice_of(const Site *site) {
    const int all = PARAMETER(0).whole, first = get_group_id(1) * SLICE_BINS;
    Slice slice = {site->BUFFER(edges) + first, first, min(all - first, SLICE_BINS)};
    long least = max(slice.edges[0], 0L), greatest = min(slice.edges[slice.bins] - 1, MOST(uint));
    slice.least = least <= greatest ? least : 1, slice.greatest = least <= greatest ? greatest : 0;
    float2 terms = as_float2(site->BUFFER(edges)[all + 1]);
    /* A little too large, so that a pixel on an edge is not rounded into the lower bin. */
    slice.low = terms.x, slice.scale = fmin(terms.y * (1 + 0x1p-21f), FLT_MAX);
    return slice;
}

/* Rounded down, this is nearly always the pixel's bin in the slice. It never falls where the pixels
 * rise. */
INLINE VEC(float) estimate_bins(const Slice *slice, VEC(float) pixels) {
    VEC(float) bins = (pixels - slice->low) * slice->scale - (float)slice->first_bin;
    return MIN(MAX(bins, (VEC(float))0.5f), (VEC(float))(slice->bins - 0.5f));
}

INLINE float estimate_bin(const Slice *slice, long ordinal) {
    uint inside = clamp(ordinal, (long)slice->least, (long)max(slice->least, slice->greatest));
    VEC(float) bins = estimate_bins(slice, (VEC(float))(float)VALUE_OF(inside));
    return LANE_OF(float, bins, 0);
}

/* By how much the estimates are wrong on either side of a bin's lower edge, or -1 if they are
 * right. An estimate that is further than the greatest such error from a whole number is right. */
INLINE float error_at_edge(const Slice *slice, int bin) {
    long edge = slice->edges[bin];
    float under = edge <= slice->greatest ? bin - estimate_bin(slice, edge) : 0;
    float over = edge > slice->least ? estimate_bin(slice, edge - 1) - bin : -1;
    return fmax(under > 0 ? under : -1, over >= 0 ? over : -1);
}

INLINE int search_bin(const Slice *slice, int estimate, long ordinal) {
    int low = estimate, high = estimate;
    if (ordinal < slice->edges[estimate] || ordinal >= slice->edges[estimate + 1])
        low = 0, high = slice->bins - 1;
    while (low < high) {
        int middle = (low + high + 1) / 2;
        if (slice->edges[middle] <= ordinal)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

/* Pixels that are not to be counted get the bin after the slice. */
INLINE VEC(int) bins_of(const Slice *slice, float error, VEC(IN) pixels, int pixels_left) {
    VEC(uint) ordinals = ordinals_of(pixels);
    VEC(int)
    inside = (ordinals >= slice->least) & (ordinals <= slice->greatest) &
             (BY_LANES(LANE)() < pixels_left);
    VEC(float) estimates = estimate_bins(slice, TO(float, pixels));
    VEC(int) bins = TO(int, estimates);
    if (error >= 0) {
        VEC(float) whole = estimates + 0x1p23f - 0x1p23f;
        VEC(int) doubtful = inside & (REAL_ABS(estimates - whole) <= error);
        VEC(uint) bits = SELECT(uint, doubtful, (VEC(uint))1 << TO(uint, BY_LANES(LANE)()), 0);
        for (uint lanes = lanes_or(bits); lanes; lanes &= lanes - 1) {
            int lane = LANES == 1 ? 0 : lowest_bit(lanes);
            LANE_OF(int, bins, lane) =
                search_bin(slice, LANE_OF(int, bins, lane), LANE_OF(uint, ordinals, lane));
        }
    }
    return SELECT(int, inside, bins, slice->bins);
}

/* The blocks of the frame are numbered in reading order. A work-item reads BLOCKS_AT_ONCE of them
 * at once.
 */
typedef struct {
    int block, end, x, y;
} Position;

typedef struct {
    VEC(IN) pixels[BLOCKS_AT_ONCE * 4];
    int pixels_left[BLOCKS_AT_ONCE];
} Blocks;

INLINE void read_blocks(const Site *site, Position *at, int across, Blocks *blocks) {
    UNROLL
    for (int i = 0; i < BLOCKS_AT_ONCE; i++) {
        blocks->pixels_left[i] =
            at->block < at->end ? site->launch->width - at->x * BLOCK_WIDTH : 0;
        UNROLL
        for (int part = 0; part < 4; part++)
            blocks->pixels[4 * i + part] =
                read_block(site, at->x * BLOCK_WIDTH, min(at->y, site->launch->height - 1), part);
        at->block += GROUP_X, at->x += GROUP_X % across, at->y += GROUP_X / across;
        if (at->x >= across)
            at->x -= across, at->y++;
    }
}

/* On a CPU, increments of one counter wait for each other. So if memory allows, a bin has
 * 2^spread counters, for different lanes. */
INLINE void count_blocks(const Slice *slice, float error, const Blocks *blocks, int spread,
                         local uint *counts) {
    VEC(int) places[BLOCKS_AT_ONCE * 4];
    UNROLL
    for (int i = 0; i < BLOCKS_AT_ONCE * 4; i++) {
        places[i] =
            bins_of(slice, error, blocks->pixels[i], blocks->pixels_left[i / 4] - i % 4 * LANES);
        places[i] = places[i] << spread | (BY_LANES(LANE)() & ((1 << spread) - 1));
    }
    UNROLL
    for (int i = 0; i < BLOCKS_AT_ONCE * BLOCK_WIDTH; i++) {
#if SERIAL
        counts[((volatile uint *)places)[i]]++; /* loads are faster than shuffles */
#else
        atomic_inc(&counts[places[i]]);
#endif
    }
}

/* Work-groups share memory only through atomic operations. Each waits for the results of its own
 * additions before it counts itself as finished, so the last one sees them all. */
INLINE void add_to_totals(const Site *site, const Slice *slice, local const uint *counts,
                          int spread, local int *is_last, global uint *output) {
    global uint *totals = site->BUFFER(totals) + get_group_id(1) * (SLICE_BINS + 1);
    for (int bin = ITEM; bin < slice->bins; bin += GROUP_X) {
        uint count = 0;
        for (int i = 0; i < 1 << spread; i++)
            count += counts[(bin << spread) + i];
        if (count && atomic_add(&totals[1 + bin], count) == UINT_MAX)
            *is_last = 0; /* this never happens, but it makes the work-item wait */
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (ITEM == 0)
        *is_last = atomic_inc(&totals[0]) == get_num_groups(0) - 1;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    for (int bin = ITEM; *is_last && bin < slice->bins; bin += GROUP_X)
        output[slice->first_bin + bin] = atomic_xchg(&totals[1 + bin], 0);
    if (ITEM == 0 && *is_last)
        atomic_xchg(&totals[0], 0);
}

KERNEL {
    local uint counts[SLICE_BINS + 16];
    local int error_bits, is_last; /* floats that are not negative sort as their bits do */
    ENTER_SITE;
    const int across = (launch.width - 1) / BLOCK_WIDTH + 1, all = across * launch.height;
    const int share = (all - 1) / (int)get_num_groups(0) + 1, first = get_group_id(0) * share;
    Position at = {first + ITEM, min(first + share, all), (first + ITEM) % across,
                   (first + ITEM) / across};
    Blocks blocks;
    read_blocks(site, &at, across, &blocks);

    const Slice slice = slice_of(site);
    const int spread = SERIAL ? min(31 - (int)clz(SLICE_BINS / slice.bins), 4) : 0;
    for (int i = ITEM; i < (slice.bins + 1) << spread; i += GROUP_X)
        counts[i] = 0;
    if (ITEM == 0)
        error_bits = as_int(-1.0f);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int bin = 1 + ITEM; bin < slice.bins; bin += GROUP_X) {
        float error = error_at_edge(&slice, bin);
        if (error >= 0)
            atomic_max(&error_bits, as_int(error));
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const float error = as_float(error_bits);
    while (true) {
        count_blocks(&slice, error, &blocks, spread, counts);
        if (at.block >= at.end)
            break;
        read_blocks(site, &at, across, &blocks);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    add_to_totals(site, &slice, counts, spread, &is_last, (global uint *)output + 4);
}
