/* For steps that only sort their taps. RANK_AT reads a tap, LESSER, GREATER and MIDDLE compare
 * taps, and VALUE_OF converts back to a pixel. When a work-item computes a block of 8- or 16-bit
 * pixels, a RANK is a Pair (see schedules/pairs.cl). */

#ifndef LEAST_OF
#define LEAST_OF(a, b, c) LESSER(LESSER(a, b), c)
#define GREATEST_OF(a, b, c) GREATER(GREATER(a, b), c)

/* Declares the median of nine taps. It sorts rows, which the pixels above and below can reuse.
 * Sorting columns would suit pairs less well, because each column is part of two pairs. */
#define MEDIAN_OF_NINE(name, spacing)                                                              \
    RANK lows[3], middles[3], highs[3];                                                            \
    UNROLL                                                                                         \
    for (int i = 0; i < 3; i++) {                                                                  \
        int dy = (i - 1) * (spacing);                                                              \
        RANK a = RANK_AT(-(spacing), dy), b = RANK_AT(0, dy), c = RANK_AT(spacing, dy);            \
        lows[i] = LEAST_OF(a, b, c);                                                               \
        middles[i] = MIDDLE(a, b, c);                                                              \
        highs[i] = GREATEST_OF(a, b, c);                                                           \
    }                                                                                              \
    RANK low = GREATEST_OF(lows[0], lows[1], lows[2]);                                             \
    RANK middle = MIDDLE(middles[0], middles[1], middles[2]);                                      \
    RANK high = LEAST_OF(highs[0], highs[1], highs[2]);                                            \
    middle = MIDDLE(low, middle, high);                                                            \
    VEC(IN) name = VALUE_OF(middle);                                                               \
    IGNORE_NAN(name, 3, spacing)
#endif

#undef SIDE
#undef RANK
#undef RANK_AT
#undef VALUE_OF
#undef LESSER
#undef GREATER
#undef MIDDLE

#if PAIR_PHASE >= 0 && (MOST(IN) == 255 || MOST(IN) == 65535)
#define SIDE PAIR_SIDE
#define RANK Pair
#if READS_WORDS
#define RANK_AT PAIR_AT
#else
#define RANK_AT(dx, dy) PAIR_OF(AT((dx)-SIDE, dy), AT((dx)-SIDE + 1, dy))
#endif
#define VALUE_OF(rank) HALF_OF(rank, SIDE)
#define LESSER pair_min
#define GREATER pair_max
/* GPUs take the least of three, and the exclusive or of three, in one instruction each. */
#define MIDDLE(a, b, c) ((a) ^ (b) ^ (c) ^ LEAST_OF(a, b, c) ^ GREATEST_OF(a, b, c))
#else
#define SIDE 0
#define RANK VEC(IN)
#define RANK_AT AT
#define VALUE_OF(rank) (rank)
#define LESSER MIN
#define GREATER MAX
#define MIDDLE(a, b, c) MAX(MIN(a, b), MIN(MAX(a, b), c))
#endif

#undef IGNORE_NAN
#if IS_REAL(IN)
/* Comparisons cannot sort NaN. So if a window holds NaN, its median is computed again by counting.
 * Counting is slow, and is skipped when no lane needs it. */
#define IGNORE_NAN(median, side, spacing)                                                          \
    VEC(float) total = 0;                                                                          \
    UNROLL                                                                                         \
    for (int row = 0; row < (side); row++) {                                                       \
        VEC(float) row_total = WINDOW_AT(row * (side), side, spacing);                             \
        UNROLL                                                                                     \
        for (int i = 1; i < (side); i++)                                                           \
            row_total += WINDOW_AT(row * (side) + i, side, spacing);                               \
        total += row_total;                                                                        \
    }                                                                                              \
    if (THIS(has_nan)(total)) {                                                                    \
        VEC(float) taps[(side) * (side)];                                                          \
        UNROLL                                                                                     \
        for (int i = 0; i < (side) * (side); i++)                                                  \
            taps[i] = WINDOW_AT(i, side, spacing);                                                 \
        median =                                                                                   \
            SELECT(float, total == total, median, THIS(median_of_numbers)(taps, (side) * (side))); \
    }
#define WINDOW_AT(i, side, spacing)                                                                \
    AT(((i) % (side) - (side) / 2) * (spacing), ((i) / (side) - (side) / 2) * (spacing))

INLINE bool THIS(has_nan)(VEC(float) value) {
#if LANES == 1
    return value != value;
#else
    union {
        VEC(int) all;
        int16 part[LANES / 16];
    } found = {value != value};
    UNROLL
    for (int i = 1; i < LANES / 16; i++)
        found.part[0] |= found.part[i];
    return any(found.part[0]);
#endif
}

/* The median of the taps that are numbers: of an even count, the mean of the middle two. If the
 * central tap is NaN, so is the result. */
INLINE VEC(float) THIS(median_of_numbers)(const VEC(float) * taps, int count) {
    VEC(int) numbers = 0;
    VEC(float) lower = -INFINITY, upper = -INFINITY, centre = taps[count / 2];
    UNROLL
    for (int i = 0; i < count; i++)
        numbers += TO(int, taps[i] == taps[i]) & 1;
    _Pragma("unroll 1") for (int i = 0; i < count; i++) {
        VEC(int) rank = 0;
        UNROLL
        for (int j = 0; j < count; j++)
            rank += TO(int, taps[j] < taps[i]) & 1;
        lower = SELECT(float, 2 * rank < numbers, MAX(taps[i], lower), lower);
        upper = SELECT(float, 2 * rank <= numbers, MAX(taps[i], upper), upper);
    }
    VEC(float) median = SELECT(float, lower == upper, lower, 0.5f * lower + 0.5f * upper);
    return SELECT(float, centre == centre, median, centre);
}
#else
#define IGNORE_NAN(median, side, spacing)
#endif
