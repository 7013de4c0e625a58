#include "kernels/parts/sums.h"

#include <math.h>

/* Changes three moments so that they count positions from -`by`. */
#define SHIFT(moments, by)                                                                         \
    ((moments)[2] += (2 * (moments)[1] + (moments)[0] * (by)) * (by),                              \
     (moments)[1] += (moments)[0] * (by))

void sums_include(struct step *step, bool real) {
    step_define(step, "REAL_SUMS", "%d", real);
    step_include(step, (struct snippet){"parts/sums.cl"});
}

void moment_totals_add(struct moment_totals *totals, const Moments *moments, bool real,
                       int origin) {
    if (real) {
        long double own[3] = {sum_value(moments->total, true), sum_value(moments->first, true),
                              sum_value(moments->second, true)};
        SHIFT(own, origin);
        for (size_t i = 0; i < 3; i++)
            totals->real[i] += own[i];
    } else {
        __int128 own[3] = {moments->total.whole, moments->first.whole, moments->second.whole};
        SHIFT(own, origin);
        for (size_t i = 0; i < 3; i++)
            totals->whole[i] += own[i];
    }
}

static long double moment_about(struct moment_totals totals, size_t order, int centre) {
    SHIFT(totals.whole, -centre);
    SHIFT(totals.real, -centre);
    return (long double)totals.whole[order] + totals.real[order];
}

/* The moments are first moved, exactly, to the whole position nearest to their mean. Subtracting
 * the square of the mean then cancels nothing large. */
struct distribution moment_totals_distribution(const struct moment_totals *totals,
                                               const struct moment_totals *counts, double excess) {
    long double moments[3], mean = 0;
    int centre = 0;
    for (int round = 0; round < 2; round++) {
        centre = (int)lroundl(mean);
        for (size_t i = 0; i < 3; i++)
            moments[i] = moment_about(*totals, i, centre) -
                         (excess != 0 ? excess * moment_about(*counts, i, centre) : 0);
        mean = moments[1] / moments[0];
        if (!(moments[0] > 0) || !isfinite(mean))
            return (struct distribution){NAN, NAN};
    }
    return (struct distribution){(double)(centre + mean),
                                 (double)sqrtl(fmaxl(moments[2] / moments[0] - mean * mean, 0))};
}
