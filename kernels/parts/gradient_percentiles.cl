/* Percentiles of the strengths in edges.h's keys, from a histogram. A bin spans 1/64 of an octave
 * of the gradient's magnitude, which is 1/32 of an octave of its square. The host sets BINS. */

/* == shared == */
#define BIN_SHIFT (SQUARED ? 18 : 17)
/* The first bin holds 0, and all else that lies under the histogram's range. */
#define FIRST_BIN ((!REAL_KEYS ? 126 : SQUARED ? 0 : 64) << (23 - BIN_SHIFT))

/* == count == */
INLINE uint bin_of(IN key) {
#if REAL_KEYS
    return clamp(((int)(key >> 2) >> (BIN_SHIFT - DROPPED_BITS)) - FIRST_BIN, 0, BINS - 1);
#else
    return (as_uint(MAX((float)(key >> 2), 0.5f)) >> BIN_SHIFT) - FIRST_BIN;
#endif
}

KERNEL {
    ENTER_FRAME;
    local uint counts[BINS];
    for (uint bin = ITEM; bin < BINS; bin += GROUP_X)
        counts[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint pixels = launch.width * launch.height, share = pixels / get_num_groups(0) + 1;
    uint first = get_group_id(0) * share, end = min(first + share, pixels);
    for (uint i = first + ITEM; i < end; i += GROUP_X) {
        IN key = ((global const IN *)input)[i];
        if (!REAL_KEYS || key >> 2 != NAN_STRENGTH)
            SERIAL ? counts[bin_of(key)]++ : atomic_inc(&counts[bin_of(key)]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint bin = ITEM; bin < BINS; bin += GROUP_X)
        if (counts[bin])
            atomic_add(&BUFFER(histogram)[bin], counts[bin]);
}

/* == pick == */
/* A magnitude just under all of those in a bin, because a pixel counts only if it is above the
 * level. The margin covers the rounding of sqrt, and of a wide key to a float. */
INLINE float level_of(uint bin) {
    float least = bin == 0 ? 0 : as_float((bin + FIRST_BIN) << BIN_SHIFT);
    least = fmin(least, FLT_MAX);
    return (SQUARED ? sqrt(least) : least) * (1 - 0x1p-19f);
}

/* For integer keys a level is a multiple of 1/64, so that a reader of the header can square it
 * exactly. */
INLINE void record(global int *levels, int which, float level) {
    long steps = REAL_KEYS ? 0 : (long)(level * 64);
    long strength = REAL_KEYS ? as_int(SQUARED ? level * level : level) >> DROPPED_BITS
                    : SQUARED ? steps * steps >> 12
                              : steps >> 6;
    levels[2 * which] = (int)strength;
    levels[2 * which + 1] = strength >> 32;
    levels[4 + which] = as_int(REAL_KEYS ? level : steps * 0x1p-6f);
}

/* Parameters 0 and 1 are the two percentiles, as fractions in units of 2^-30. If parameter 2 is not
 * 0, the second level is that fraction of the first level instead. */
KERNEL {
    ENTER_FRAME;
    local uint totals[GROUP_X];
    global int *counts = BUFFER(histogram);
    uint run = (BINS + GROUP_X - 1) / GROUP_X, first = ITEM * run,
         end = min(first + run, (uint)BINS);
    uint total = 0, below = 0;
    for (uint bin = first; bin < end; bin++)
        total += counts[bin];
    totals[ITEM] = total;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = 0; i < ITEM; i++)
        below += totals[i];
    uint pixels = REAL_KEYS ? below : launch.width * launch.height; /* that are not NaN */
    for (uint i = ITEM; REAL_KEYS && i < GROUP_X; i++)
        pixels += totals[i];
    for (int which = 0; ITEM == 0 && pixels == 0 && which < 2; which++)
        record(BUFFER(levels), which, 0);

    float fraction = as_float(launch.parameters[2].whole);
    long last = (long)pixels - 1;
    for (int which = 0; which < (fraction > 0 ? 1 : 2); which++) {
        long rank = ((last * launch.parameters[which].whole + (1 << 29)) >> 30) - below;
        if (rank < 0 || rank >= total)
            continue;
        uint bin = first;
        for (uint passed = counts[bin]; passed <= rank;)
            passed += counts[++bin];
        record(BUFFER(levels), which, level_of(bin));
        if (fraction > 0)
            record(BUFFER(levels), 1, level_of(bin) * fraction);
    }
    for (uint bin = first; total && bin < end; bin++)
        counts[bin] = 0;
}
