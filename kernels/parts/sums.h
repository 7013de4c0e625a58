/* Sums that lose nothing that matters, and moments made of them. sums.cl is the kernels' side. Any
 * thread may call. */
#pragma once

#include "kernels/graph/stage.h"

/* Of integer pixels an exact sum; of float pixels a sum and its accumulated rounding error. */
typedef union {
    int64_t whole;
    float parts[2];
} Sum;

/* Of weights w at positions u: the sums of w, w u and w u u. */
typedef struct {
    Sum total, first, second;
} Moments;

/* Gives a global step the types and functions of sums.cl. With `real` they are those for floats. */
void sums_include(struct step *step, bool real);

static inline double sum_value(Sum sum, bool real) {
    if (!real)
        return (double)sum.whole;
    return sum.parts[0] + (__builtin_isfinite(sum.parts[0]) ? (double)sum.parts[1] : 0);
}

/* The moments of many tiles, about position 0. Start with all zeros. */
struct moment_totals {
    __int128 whole[3];
    long double real[3];
};

/* Adds moments whose positions were counted from `origin`. */
void moment_totals_add(struct moment_totals *totals, const Moments *moments, bool real, int origin);

/* Both are NaN if there is no weight. */
struct distribution {
    double mean, sigma;
};

/* Of the weights in `totals`, each less `excess`. `counts` has the moments of a weight of 1 at the
 * same positions, and is needed only where `excess` is not 0. */
struct distribution moment_totals_distribution(const struct moment_totals *totals,
                                               const struct moment_totals *counts, double excess);
