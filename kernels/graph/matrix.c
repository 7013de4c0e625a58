#include "kernels/graph/matrix.h"

#include <math.h>
#include <stdlib.h>

static int cells(const struct matrix *matrix) {
    return matrix->width * matrix->height;
}

struct range matrix_range(const struct matrix *matrix, struct range input) {
    struct range sum = {0, 0};
    for (int i = 0; i < cells(matrix); i++) {
        double weight = matrix->weights[i];
        sum.least += fmin(weight * input.least, weight * input.most);
        sum.most += fmax(weight * input.least, weight * input.most);
    }
    return sum;
}

bool matrix_is_whole(const struct matrix *matrix) {
    for (int i = 0; i < cells(matrix); i++)
        if (matrix->weights[i] != rint(matrix->weights[i]))
            return false;
    return true;
}

static double common_divisor(const double *numbers, int count) {
    double divisor = 0;
    for (int i = 0; i < count; i++) {
        for (double other = fabs(numbers[i]); other != 0;) {
            double rest = fmod(divisor, other);
            divisor = other;
            other = rest;
        }
    }
    return divisor;
}

bool matrix_separate(const struct matrix *matrix, double *column, double *row) {
    const double *weights = matrix->weights;
    int width = matrix->width, peak = 0;
    for (int i = 0; i < cells(matrix); i++)
        if (fabs(weights[i]) > fabs(weights[peak]))
            peak = i;
    if (weights[peak] == 0)
        return false;

    bool whole = matrix_is_whole(matrix);
    const double *peak_row = &weights[peak - peak % width];
    double scale = whole ? common_divisor(peak_row, width) : 1;
    for (int x = 0; x < width; x++)
        row[x] = peak_row[x] / scale;
    for (int y = 0; y < matrix->height; y++)
        column[y] = weights[y * width + peak % width] / row[peak % width];

    /* Fractions need only agree as far as floats can tell. */
    for (int i = 0; i < cells(matrix); i++)
        if (fabs(column[i / width] * row[i % width] - weights[i]) >
            (whole ? 0 : 0x1p-24 * fabs(weights[i])))
            return false;
    return true;
}

/* Taps whose weights differ at most in sign share one multiplication. */
static char *terms_of(const struct matrix *matrix, const struct type *sum) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = must(open_memstream(&text, &size));
    bool *written = must(calloc((size_t)cells(matrix), sizeof *written));
    for (int first = 0; first < cells(matrix); first++) {
        double weight = matrix->weights[first];
        if (weight == 0 || written[first])
            continue;
        fprintf(out, sum->real ? " \\\n    TERM(%a" : " \\\n    TERM(%.0f",
                sum->real ? (float)weight : weight);
        fputs(sum->real ? "f, " : ", ", out);
        /* Two 32-bit factors multiply into 64 bits at once; a sum of them would not. */
        int end = sum == &type_long ? first + 1 : cells(matrix);
        for (int i = first; i < end; i++) {
            if (fabs(matrix->weights[i]) != fabs(weight))
                continue;
            written[i] = true;
            fprintf(out, "%cTAP(%d, %d)", matrix->weights[i] == weight ? '+' : '-',
                    i % matrix->width - matrix->width / 2, i / matrix->width - matrix->height / 2);
        }
        fputs(")", out);
    }
    free(written);
    fclose(out);
    return must(text);
}

struct step *matrix_add_step(const struct matrix *matrix, struct graph *graph,
                             struct snippet snippet, int border, const struct type *sum,
                             const struct type *result) {
    struct step *step =
        graph_add_stencil(graph, snippet, result, matrix->width / 2, matrix->height / 2, border);
    char *terms = terms_of(matrix, sum);
    step_define(step, "SUM", "%s", sum->name);
    step_define(step, "TERMS", "%s", terms);
    free(terms);
    return step;
}
