/* Parameter 1 is the number of bins. The output is a histogram_measurement. */

/* == limits == */
/* Parameters 2 and 3 say whether LOW and HIGH were given. */
typedef struct {
    SoftDouble low, high, step;
} Limits;

/* From the ordinals of the least and the greatest pixel. An automatic limit never passes a given
 * one, and equal limits move apart by a half each, as numpy's do. */
INLINE Limits limits_of(const Site *site, uint least, uint greatest, global uchar *output) {
    const bool has_low = PARAMETER(2).whole, has_high = PARAMETER(3).whole;
    SoftDouble low = least <= greatest ? SOFT_VALUE_OF(least) : soft_whole(0);
    SoftDouble high = least <= greatest ? SOFT_VALUE_OF(greatest) : soft_whole(1);
    low = has_low ? SOFT_PARAMETER(LOW) : low;
    high = has_high ? SOFT_PARAMETER(HIGH) : high;
    if (soft_subtract(high, low).mantissa <= 0) {
        SoftDouble middle = has_low ? low : high;
        low = soft_add(middle, soft_scaled(-1, -1));
        high = soft_add(middle, soft_scaled(1, -1));
    }
    if (ITEM == 0)
        *(global long2 *)output = (long2)(soft_bits(low), soft_bits(high));
    return (Limits){low, high,
                    soft_divide(soft_subtract(high, low), soft_whole(PARAMETER(1).whole))};
}

/* The least ordinal that is in this bin or after it. The last bin includes its upper edge. The
 * edges are those of numpy.linspace, and for float pixels they are then rounded to floats. */
INLINE long edge_of(const Site *site, Limits limits, int index) {
    bool is_last = index == PARAMETER(1).whole;
    SoftDouble edge =
        is_last ? limits.high : soft_add(soft_multiply(soft_whole(index), limits.step), limits.low);
#if IS_REAL(IN)
    VEC(uint) ordinals = ordinals_of((VEC(float))soft_to_float(edge));
    return (long)LANE_OF(uint, ordinals, 0) + is_last;
#else
    return (is_last ? soft_floor(edge) + 1 : -soft_floor(soft_negate(edge))) - LEAST(IN);
#endif
}

/* == add up == */
INLINE uint below_edge(const Site *site, local const Histogram *histogram, Limits limits,
                       int index) {
    return histogram_below(site, histogram, clamp(edge_of(site, limits, index), 0L, (long)KEYS));
}

KERNEL {
    local Histogram histogram;
    ENTER_SITE;
    histogram_open(site, &histogram);
    uint2 extremes = histogram_extreme_keys(site, &histogram);
    Limits limits = limits_of(site, extremes.x, extremes.y, output);
    for (int bin = ITEM; bin < PARAMETER(1).whole; bin += GROUP_X)
        ((global uint *)output)[4 + bin] = below_edge(site, &histogram, limits, bin + 1) -
                                           below_edge(site, &histogram, limits, bin);
    histogram_clear(site, &histogram);
}

/* == edges == */
/* The buffer `edges` gets the ordinal of each edge. After those come two floats, the first edge and
 * the number of bins for each unit, with which a pixel's bin can be estimated. */
KERNEL {
    ENTER_SITE;
    const int bins = PARAMETER(1).whole;
#if HAS_EXTREMES
    const uint least = LEAST_ORDINAL, greatest = GREATEST_ORDINAL;
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (ITEM == 0)
        clear_extremes();
#else
    const uint least = 1, greatest = 0;
#endif
    Limits limits = limits_of(site, least, greatest, output);
    for (int i = ITEM; i <= bins; i += GROUP_X)
        BUFFER(edges)[i] = edge_of(site, limits, i);
    if (ITEM == 0) /* a little too many bins, so that a pixel on an edge is in the upper one */
        BUFFER(edges)
        [bins + 1] = as_long(
            (float2)(soft_to_float(limits.low), (1 + 0x1p-21f) / soft_to_float(limits.step)));
}

/* == bin key == */
INLINE int search_bin(global const long *edges, int bins, long ordinal) {
    int bin = 0;
    for (int step = 1 << (31 - clz(bins)); step; step >>= 1)
        bin += bin + step < bins && edges[min(bin + step, bins)] <= ordinal ? step : 0;
    return bin;
}

/* The estimate is checked against the edges. It is nearly always right. */
INLINE VEC(int) key_of(const Site *site, VEC(IN) pixels) {
    global const long *edges = site->BUFFER(edges);
    const int bins = PARAMETER(1).whole;
    const float2 scale = as_float2(edges[bins + 1]);
    VEC(float) estimate = (TO(float, pixels) - scale.x) * scale.y;
    VEC(int) keys = TO(int, MIN(MAX(estimate, (VEC(float))0.0f), (VEC(float))(bins - 1.0f)));
    VEC(long) ordinals = TO(long, ordinals_of(pixels)), lower, upper;
    UNROLL
    for (int lane = 0; lane < LANES; lane++) {
        LANE_OF(long, lower, lane) = edges[LANE_OF(int, keys, lane)];
        LANE_OF(long, upper, lane) = edges[LANE_OF(int, keys, lane) + 1];
    }
    VEC(int) inside = TO(int, (ordinals >= edges[0]) & (ordinals < edges[bins]));
    if (any_lane(inside & TO(int, (ordinals < lower) | (ordinals >= upper))))
        for (int lane = 0; lane < LANES; lane++)
            LANE_OF(int, keys, lane) = search_bin(edges, bins, LANE_OF(long, ordinals, lane));
    return SELECT(int, inside, keys, -1);
}

/* == copy == */
KERNEL {
    local Histogram histogram;
    ENTER_SITE;
    histogram_open(site, &histogram);
    for (int bin = ITEM; bin < PARAMETER(1).whole; bin += GROUP_X)
        ((global uint *)output)[4 + bin] = COUNTS[bin];
    histogram_clear(site, &histogram);
}
