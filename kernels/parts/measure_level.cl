/* The steps that measure a level, from the histograms of histogram.cl.
 *
 * One histogram holds every value of 8- and 16-bit pixels. A 32-bit value at a given rank is found
 * in two rounds, each of a count and a selection: first its upper 16 bits, and then, among the
 * pixels that share those, its lower 16 bits. Rounds 0 and 1 find a percentile or the median, and
 * rounds 2 and 3 the median of the distances from that. Parameter 1 is the round. */

/* == store == */
struct level_summary FIELDS_OF_level_summary;
#define SUMMARY ((global struct level_summary *)site->BUFFER(level))

/* The level of float pixels is itself a finite float, so that every reader of the header compares
 * them with the same number. */
INLINE void store_level(const Site *site, SoftDouble level) {
#if IS_REAL(IN)
    float base = clamp(soft_to_float(level), -FLT_MAX, FLT_MAX);
    SUMMARY->base = as_uint(base);
    SUMMARY->rest = 0;
    SUMMARY->number = soft_bits(soft_float(base));
#else
    long base = min(soft_floor(level), MOST(IN));
    SUMMARY->base = base;
    SUMMARY->rest = soft_to_float(soft_subtract(level, soft_whole(base)));
    SUMMARY->number = soft_bits(level);
#endif
}

/* == digit key == */
struct level_summary FIELDS_OF_level_summary;

INLINE VEC(int) key_of(const Site *site, VEC(IN) pixels) {
    global const struct level_summary *summary = (global const void *)site->BUFFER(level);
    VEC(uint) values = ordinals_of(pixels);
    if (PARAMETER(1).whole >= 2) {
        uint median = summary->median;
#if IS_REAL(IN)
        values = ordinals_of(REAL_ABS(pixels - VALUE_OF(median)));
#else
        values = SELECT(uint, values > median, values - median, median - values);
#endif
    }
    VEC(int) keys = TO(int, values >> 16);
    if (PARAMETER(1).whole & 1)
        keys = SELECT(int, keys == summary->upper_key, TO(int, values & 65535), -1);
    return SELECT(int, IS_VALID(pixels), keys, -1);
}

/* == select == */
/* FRACTION is the percentile over 100. If parameter 2 is set, the level is SIGMAS deviations above
 * that. */
INLINE SoftDouble level_above(const Site *site, uint median, uint distance) {
    const SoftDouble factor = {6677036807539497L, -52}; /* 1.4826 */
#if IS_REAL(IN)
    SoftDouble deviation = soft_multiply(factor, SOFT_VALUE_OF(distance));
#else
    SoftDouble deviation = distance ? soft_multiply(factor, soft_whole(distance)) : soft_whole(1);
#endif
    return soft_add(SOFT_VALUE_OF(median), soft_multiply(SOFT_PARAMETER(SIGMAS), deviation));
}

KERNEL {
    local Histogram histogram;
    ENTER_SITE;
    histogram_open(site, &histogram);
    const long total = histogram_total(&histogram);
    uint rank = soft_floor(soft_multiply(soft_whole(max(total - 1, 0L)), SOFT_PARAMETER(FRACTION)));
#if WIDE_PIXELS
    const int round = PARAMETER(1).whole;
    if (round & 1)
        rank = SUMMARY->rank;
    uint key = histogram_key_at(site, &histogram, rank);
    uint below = histogram_below(site, &histogram, key);
    histogram_clear(site, &histogram);
    if (ITEM == 0 && !(round & 1)) {
        SUMMARY->upper_key = key;
        SUMMARY->rank = rank - below;
    } else if (ITEM == 0) {
        uint found = SUMMARY->upper_key << 16 | key;
        if (IS_REAL(IN)) /* these are the ordinals of -FLT_MAX, FLT_MAX and 0 */
            found = total ? clamp(found, 0x00800000u, 0xff7fffffu) : 0x80000000u;
        if (round == 1)
            SUMMARY->median = found;
        store_level(site,
                    round == 1 ? SOFT_VALUE_OF(found) : level_above(site, SUMMARY->median, found));
    }
#else
    uint found = histogram_key_at(site, &histogram, rank);
    uint distance = histogram_distance(site, &histogram, found, rank);
    const bool has_sigmas = PARAMETER(2).whole;
    histogram_clear(site, &histogram);
    if (ITEM == 0)
        store_level(site, has_sigmas ? level_above(site, found, distance) : SOFT_VALUE_OF(found));
#endif
}

/* == spread key == */
/* For Otsu's method, 32-bit pixels are spread over the keys from the least to the greatest. Floats
 * are halved, so that their differences are finite. */
#define HALF_RANGE (VALUE_OF(GREATEST_ORDINAL) / 2 - VALUE_OF(LEAST_ORDINAL) / 2)
#define SPREAD_SHIFT max(16 - (int)clz(GREATEST_ORDINAL - LEAST_ORDINAL), 0)

INLINE VEC(int) key_of(const Site *site, VEC(IN) pixels) {
#if IS_REAL(IN)
    VEC(int) valid = IS_FINITE(pixels);
    VEC(float) offsets = SELECT(float, valid, pixels * 0.5f - VALUE_OF(LEAST_ORDINAL) / 2, 0);
    VEC(float) keys = offsets * (65535 / fmax(HALF_RANGE, 1e-33f)) + 0.5f;
    return SELECT(int, valid, TO(int, MIN(keys, (VEC(float))65535.0f)), -1);
#else
    return TO(int, (ordinals_of(pixels) - LEAST_ORDINAL) >> SPREAD_SHIFT);
#endif
}

/* A value that no pixel of this key is above, and that nearly all pixels of greater keys are. */
#if IS_REAL(IN)
#define HALF_OFFSET(key) (HALF_RANGE / 65535 * ((key) + 0.53f))
#define LEVEL_OF_KEY(key)                                                                          \
    soft_add(SOFT_VALUE_OF(LEAST_ORDINAL),                                                         \
             soft_multiply(soft_float(HALF_OFFSET(key)), soft_whole(2)))
#else
#define LEVEL_OF_KEY(key) SOFT_VALUE_OF(LEAST_ORDINAL + ((((long)(key) + 1) << SPREAD_SHIFT) - 1))
#endif

/* == otsu == */
/* Otsu's level divides the pixels into the two classes with the greatest variance between them. If
 * the lower class has n of N pixels, and s of the sum S of their keys, that variance is
 * proportional to (S n - s N)^2 / (n (N - n)). */
typedef struct {
    ulong count, sum;
} Class;

/* S n - s N, which is not negative, as its bits from 32 on (x) and its lower bits (y). */
INLINE ulong2 separation(Class lower, Class all) {
    long low = (all.sum & UINT_MAX) * lower.count - (lower.sum & UINT_MAX) * all.count;
    return (ulong2)((all.sum >> 32) * lower.count - (lower.sum >> 32) * all.count + (low >> 32),
                    low & UINT_MAX);
}

INLINE float rough_variance(Class lower, Class all) {
    ulong2 parts = separation(lower, all);
    float difference = (float)parts.x * 0x1p32f + (float)(uint)parts.y;
    return difference / (uint)lower.count * (difference / (uint)(all.count - lower.count));
}

INLINE long variance_bits(Class lower, Class all) {
    ulong2 parts = separation(lower, all);
    SoftDouble difference = soft_add(soft_scaled(parts.x, 32), soft_whole(parts.y));
    return soft_bits(soft_divide(soft_multiply(difference, difference),
                                 soft_whole(lower.count * (all.count - lower.count))));
}

/* Each work-item tries a range of keys. It compares in floats first, and then in double precision
 * among the keys that are nearly the best. */
KERNEL {
    local Histogram histogram;
    local long sums[GROUP_X], variances[GROUP_X];
    local int keys[GROUP_X], roughly_best;
    ENTER_SITE;
    histogram_open(site, &histogram);
    Class all = {histogram_total(&histogram), 0};
    const int least = histogram_key_at(site, &histogram, 0);
    const int greatest = histogram_key_at(site, &histogram, all.count - 1);
    const int share = (greatest - least) / GROUP_X + 1, first = least + ITEM * share;
    const int end = min(first + share, greatest); /* the upper class must not be empty */
    long sum = 0;
    for (int key = first; key < min(first + share, greatest + 1); key++)
        sum += (long)key * COUNTS[key];
    sums[ITEM] = sum;
    if (ITEM == 0)
        roughly_best = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    Class before = {histogram_below(site, &histogram, first), 0};
    for (int i = 0; i < GROUP_X; i++)
        all.sum += sums[i], before.sum += i < ITEM ? sums[i] : 0;
    Class lower = before;
    float rough = 0;
    for (int key = first; key < end; key++) {
        lower.count += COUNTS[key], lower.sum += (long)key * COUNTS[key];
        if (COUNTS[key])
            rough = fmax(rough, rough_variance(lower, all));
    }
    atomic_max(&roughly_best, as_int(rough));
    barrier(CLK_LOCAL_MEM_FENCE);

    const float enough = as_float(roughly_best) * (1 - 0x1p-18f);
    lower = before, variances[ITEM] = 0, keys[ITEM] = least;
    for (int key = first; key < end && rough >= enough; key++) {
        lower.count += COUNTS[key], lower.sum += (long)key * COUNTS[key];
        if (COUNTS[key] && rough_variance(lower, all) >= enough) {
            long variance = variance_bits(lower, all);
            if (variance > variances[ITEM])
                variances[ITEM] = variance, keys[ITEM] = key;
        }
    }
    histogram_clear(site, &histogram);
    if (ITEM == 0) {
        int best = 0;
        for (int i = 1; i < GROUP_X; i++)
            best = variances[i] > variances[best] ? i : best;
#if WIDE_PIXELS
        store_level(site, all.count ? LEVEL_OF_KEY(keys[best]) : soft_whole(0));
        clear_extremes();
#else
        store_level(site, SOFT_VALUE_OF(keys[best]));
#endif
    }
}
