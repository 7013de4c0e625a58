/* Adds amounts to many totals in global memory, from all work-groups at once. The results are exact
 * and do not depend on the order, although only 32-bit atomic operations are used. accumulator.cl
 * is the kernels' side. Any thread may call. */
#pragma once

#include "kernels/graph/step.h"

/* A total and an amount are both arrays of uints. They begin with `maxima` words, of which the
 * greatest is kept. Then come `sums` integers of `sum_words` words each, lowest word first. */
struct total_layout {
    int maxima, sums, sum_words;
};

static inline void accumulator_include(struct step *step, struct total_layout layout) {
    step_define(step, "MAXIMA", "%d", layout.maxima);
    step_define(step, "SUMS", "%d", layout.sums);
    step_define(step, "SUM_WORDS", "%d", layout.sum_words);
    step_include(step, (struct snippet){"parts/accumulator.cl"});
}
