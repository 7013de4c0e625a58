/* Weighted sums over a window, for the stages that are made of them. Any thread may call. */
#pragma once

#include "kernels/graph/step.h"

/* Row-major, with odd sides. */
struct matrix {
    int width, height;
    const double *weights;
};

struct range {
    double least, most;
};

/* The range of the sum and of every partial sum, for inputs in the given range. */
struct range matrix_range(const struct matrix *matrix, struct range input);

bool matrix_is_whole(const struct matrix *matrix);

/* Finds a column and a row whose product is the matrix, in whole numbers if it is whole. */
bool matrix_separate(const struct matrix *matrix, double *column, double *row);

/* Appends a step in whose snippet WEIGHTED_SUM(name) declares the sum, of type SUM. */
struct step *matrix_add_step(const struct matrix *matrix, struct graph *graph,
                             struct snippet snippet, int border, const struct type *sum,
                             const struct type *result);
