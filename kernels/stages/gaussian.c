#include "kernels/stages/gaussian.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/graph/matrix.h"
#include "kernels/graph/stage.h"

#define FILE_NAME "stages/gaussian.cl"

enum { SIGMA, SIZE, BORDER };
enum { TAPS_MAX = 8 * GAUSSIAN_SIGMA_MAX + 1 };

static const struct value *check(const struct value *values, struct error *error) {
    return value_check_odd_size(&values[SIZE], error);
}

/* If `bits` is not 0, the taps are integers that add up to 2^bits. */
static void make_taps(double sigma, int size, int bits, double *taps) {
    int radius = size / 2;
    double total = 0;
    for (int i = 0; i < size; i++)
        total += taps[i] = exp(-0.5 * (i - radius) * (i - radius) / (sigma * sigma));
    for (int i = 0; i < size; i++)
        taps[i] = ldexp(taps[i] / total, bits);
    if (!bits)
        return;
    double carry = 0;
    taps[radius] = ldexp(1, bits);
    for (int i = 0; i < radius; i++) {
        double wanted = taps[i] + carry;
        taps[i] = taps[size - 1 - i] = rint(wanted);
        carry = wanted - taps[i];
        taps[radius] -= 2 * taps[i];
    }
}

/* Removes the taps at both ends that were rounded to 0, and returns the new size. */
static int trim_taps(int size, double *taps) {
    int zeros = 0;
    while (taps[zeros] == 0)
        zeros++;
    size -= 2 * zeros;
    memmove(taps, taps + zeros, (size_t)size * sizeof *taps);
    return size;
}

/* The taps as a list of integers. The caller frees it. */
static char *list_taps(int size, const double *taps) {
    char *text = NULL;
    size_t length = 0;
    FILE *out = must(open_memstream(&text, &length));
    for (int i = 0; i < size; i++)
        fprintf(out, "%s%d", i ? ", " : "", (int)taps[i]);
    fclose(out);
    return must(text);
}

/* Lets a step work on pairs of pixels, if there is a list of taps that fit in a byte each. */
static void define_byte_taps(struct step *step, int size, const char *list) {
    step->pairs = list;
    step_define(step, "BYTE_RADIUS", "%d", list ? size / 2 : 0);
    step_define(step, "BYTE_TAPS", "%s", list ? list : "");
}

void gaussian_add(struct graph *graph, double sigma, int size, int border,
                  const struct type *type) {
    int bits = type == &type_uchar ? 8 : type == &type_ushort ? 16 : 0;
    double taps[TAPS_MAX];
    size = size ? size : (int)rint(sigma * (bits == 8 ? 6 : 8) + 1) | 1;
    make_taps(sigma, size, bits, taps);
    size = bits ? trim_taps(size, taps) : size;
    char *list = bits == 8 && size > 1 ? list_taps(size, taps) : NULL;

    /* Floats multiply faster than wide integers. On 8 bits the sum stays below 2^24, so they are
     * exact; on 16 bits they are off by a few hundredths before rounding. */
    struct snippet columns = {FILE_NAME, "columns"}, rows = {FILE_NAME, "rows"};
    const struct type *first = bits == 8 ? &type_ushort : bits ? &type_uint : &type_float;
    const struct type *between = list && !graph->for_cpu ? first : &type_float;
    struct step *step =
        matrix_add_step(&(struct matrix){1, size, taps}, graph, columns, border, first, between);
    define_byte_taps(step, size, list);
    for (int i = 0; i < size; i++)
        taps[i] = ldexp(taps[i], -2 * bits);
    step = matrix_add_step(&(struct matrix){size, 1, taps}, graph, rows, border, &type_float, type);
    define_byte_taps(step, size, list);
    step_define(step, "FIXED_POINT", "%d", bits > 0);
    free(list);
}

static bool add_steps(struct graph *graph, const struct value *values, struct error *error) {
    (void)error;
    gaussian_add(graph, values[SIGMA].number, values[SIZE].whole, values[BORDER].whole,
                 graph_type(graph));
    return true;
}

const struct stage stage_gaussian = {
    .name = "gaussian",
    .help = "Gaussian blur",
    .takes = TAKES_COLOUR,
    .options = {{"sigma", "the standard deviation in pixels", OPTION_NUMBER, NULL, 0.01,
                 GAUSSIAN_SIGMA_MAX},
                {"size", "the side of the window, odd", OPTION_INTEGER, "auto", 1, TAPS_MAX},
                BORDER_OPTION("mirror")},
    .check = check,
    .add_steps = add_steps,
};
