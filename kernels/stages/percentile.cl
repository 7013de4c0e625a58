/* Percentiles of the strengths in canny's keys, from a histogram with 32 bins to an octave. */

/* == shared == */
#define BIN_SHIFT 18
#if REAL_KEYS
#define FIRST_BIN 0
#define BINS FINDINGS_BINS
#else
#define FIRST_BIN (126 * 32) /* that of 0.5, which stands for 0 */
#define BINS (32 * (sizeof(IN) == 8 ? 40 : 8 * sizeof(IN)))
#endif
#define ITEM ((uint)get_local_id(0))

/* == count == */
INLINE uint bin_of(IN key) {
    uint bits = REAL_KEYS ? key >> 2 : as_uint(MAX((float)(key >> 2), 0.5f));
    return (bits >> BIN_SHIFT) - FIRST_BIN;
}

kernel __attribute__((reqd_work_group_size(GROUP_X, 1, 1))) void run(KERNEL_PARAMETERS) {
    ENTER_FRAME;
    local uint counts[BINS];
    for (uint bin = ITEM; bin < BINS; bin += GROUP_X)
        counts[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint pixels = launch.width * launch.height, share = pixels / get_num_groups(0) + 1;
    uint first = get_group_id(0) * share, end = min(first + share, pixels);
    for (uint i = first + ITEM; i < end; i += GROUP_X) {
        uint bin = bin_of(((global const IN *)input)[i]);
        SERIAL ? counts[bin]++ : atomic_inc(&counts[bin]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint bin = ITEM; bin < BINS; bin += GROUP_X)
        if (counts[bin])
            atomic_add(&HISTOGRAM[bin], counts[bin]);
}

/* == pick == */
/* The magnitude in the middle of a bin. */
INLINE float level_of(uint bin) {
    float least = as_float((bin + FIRST_BIN) << BIN_SHIFT);
    float next = as_float((bin + 1 + FIRST_BIN) << BIN_SHIFT);
    float middle = REAL_KEYS ? least / 2 + next / 2 : floor((least + ceil(next) - 1) / 2);
    middle = bin == 0 ? 0 : fmin(middle, FLT_MAX);
    return SQUARED ? sqrt(middle) : middle;
}

/* Levels of whole keys are 64ths, so that whoever reads the header can square them exactly. */
INLINE void record(global int *findings, int which, float level) {
    long steps = REAL_KEYS ? 0 : (long)ceil(level * 64);
    long strength = REAL_KEYS ? as_int(SQUARED ? level * level : level)
                    : SQUARED ? steps * steps >> 12
                              : steps >> 6;
    findings[2 * which] = (int)strength;
    findings[2 * which + 1] = strength >> 32;
    findings[4 + which] = as_int(REAL_KEYS ? level : steps * 0x1p-6f);
}

/* Parameters 0 and 1 are the two shares of the pixels, in units of 2^-30. Parameter 2, unless it is
 * 0, makes the second level a fraction of the first instead. */
kernel __attribute__((reqd_work_group_size(GROUP_X, 1, 1))) void run(KERNEL_PARAMETERS) {
    ENTER_FRAME;
    local uint totals[GROUP_X];
    global int *counts = HISTOGRAM;
    uint run = (BINS + GROUP_X - 1) / GROUP_X, first = ITEM * run,
         end = min(first + run, (uint)BINS);
    uint total = 0, below = 0;
    for (uint bin = first; bin < end; bin++)
        total += counts[bin];
    totals[ITEM] = total;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = 0; i < ITEM; i++)
        below += totals[i];

    float fraction = launch.parameters[2].real;
    long last = launch.width * launch.height - 1;
    for (uint bin = first; bin < end; bin++) {
        uint count = counts[bin];
        for (int which = 0; which < (fraction > 0 ? 1 : 2); which++) {
            long rank = (last * launch.parameters[which].whole + (1 << 29)) >> 30;
            if (rank < below || rank >= below + count)
                continue;
            record(findings, which, level_of(bin));
            if (fraction > 0)
                record(findings, 1, level_of(bin) * fraction);
        }
        below += count;
        counts[bin] = 0;
    }
}
