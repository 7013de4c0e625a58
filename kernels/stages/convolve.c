#include <math.h>

#include "kernels/graph/matrix.h"
#include "kernels/graph/stage.h"

#define FILE_NAME "stages/convolve.cl"

enum { WEIGHTS, WIDTH, DIVISOR, OFFSET, TYPE, BORDER };
enum { SIDE = 31, FEW_TAPS = 9 };

static struct matrix matrix_of(const struct value *values) {
    int count = (int)values[WEIGHTS].count;
    int width = values[WIDTH].set ? values[WIDTH].whole : (int)rint(sqrt(count));
    return (struct matrix){width, count / width, values[WEIGHTS].list};
}

static const struct value *check(const struct value *values, struct error *error) {
    struct matrix matrix = matrix_of(values);
    int count = (int)values[WEIGHTS].count;
    if (values[DIVISOR].number == 0) {
        error_set(error, "the divisor cannot be 0; leave it out to divide by 1");
        return &values[DIVISOR];
    }
    if (!values[WIDTH].set && matrix.width * matrix.width != count)
        error_set(error,
                  "%d weights make no square; give 9, 25, 49 and so on, or set width=", count);
    else if (count % matrix.width)
        error_set(error,
                  "%d weights do not fill rows of %d; add the missing ones, or change width=",
                  count, matrix.width);
    else if (matrix.width % 2 == 0 || matrix.height % 2 == 0)
        error_set(error, "a matrix of %dx%d has no centre; pad it with zeros to odd sides",
                  matrix.width, matrix.height);
    else if (matrix.height > SIDE)
        error_set(error, "a matrix of %d rows is past the limit of %d", matrix.height, SIDE);
    else
        return NULL;
    return &values[WEIGHTS];
}

/* The power of two that the divisor is, if the division can be done by a shift; else -1. */
static int shift_of(const struct value *values) {
    int exponent = 0;
    double divisor = values[DIVISOR].number, bias = values[OFFSET].number * divisor;
    bool shifts = frexp(divisor, &exponent) == 0.5 && exponent >= 1 && bias == rint(bias) &&
                  fabs(bias) + divisor <= INT32_MAX;
    return shifts ? exponent - 1 : -1;
}

/* The type of the sum is an integer if the result depends on that. Where floats are exact too, they
 * are faster than 32-bit integers, unless there are so few taps that the conversion dominates. */
static const struct type *sum_type(const struct matrix *matrix, const struct type *input,
                                   double margin) {
    if (input->real || !matrix_is_whole(matrix))
        return &type_float;
    struct range range = matrix_range(matrix, (struct range){input->least, input->most});
    const struct type *type = type_holding(range.least - margin, range.most + margin);
    bool floats_are_faster = matrix->width * matrix->height > FEW_TAPS &&
                             fmax(-range.least, range.most) + margin <= 0x1p24;
    return !type || (type->size == 4 && floats_are_faster) ? &type_float : type;
}

static bool add_steps(struct graph *graph, const struct value *values, struct error *error) {
    (void)error;
    struct matrix matrix = matrix_of(values);
    const struct type *input = graph_type(graph);
    double divisor = values[DIVISOR].number, offset = values[OFFSET].number;
    int shift = shift_of(values), border = values[BORDER].whole;
    const struct type *sum = sum_type(&matrix, input, shift < 0 ? 0 : (fabs(offset) + 1) * divisor);

    double column[SIDE], row[SIDE];
    if (matrix.width * matrix.height > 2 * (matrix.width + matrix.height) &&
        matrix_separate(&matrix, column, row)) {
        struct matrix columns = {1, matrix.height, column};
        matrix_add_step(&columns, graph, (struct snippet){FILE_NAME, "columns"}, border, sum, sum);
        matrix = (struct matrix){matrix.width, 1, row};
    } else if (sum->real && !input->real) {
        graph_add(graph, STEP_POINT, (struct snippet){"stages/convert.cl", "plain"}, sum);
    }

    const struct type *result = stage_result_type(graph, &values[TYPE]);
    bool shifts = shift >= 0 && !sum->real && !result->real;
    struct step *step =
        matrix_add_step(&matrix, graph, (struct snippet){FILE_NAME, shifts ? "shifted" : "scaled"},
                        border, sum, result);
    if (shifts) {
        step_define(step, "SHIFT", "%d", shift);
        step_define(step, "BIAS", "%.0f", offset * divisor);
    } else {
        step->parameters[0].real = (float)(1 / divisor);
        step->parameters[1].real = (float)offset;
    }
    return true;
}

const struct stage stage_convolve = {
    .name = "convolve",
    .help = "a weighted sum of each pixel's neighbourhood; the weights are not flipped",
    .takes = TAKES_COLOUR,
    .options = {{"weights", "row by row, with commas between", OPTION_LIST, NULL, -1e6, 1e6},
                {"width", "of the matrix; auto takes it as square", OPTION_INTEGER, "auto", 1,
                 SIDE},
                {"divisor", "divides the sum", OPTION_NUMBER, "1", -1e12, 1e12},
                {"offset", "is added after that", OPTION_NUMBER, "0", -1e12, 1e12},
                TYPE_OPTION("auto"),
                BORDER_OPTION("mirror")},
    .check = check,
    .add_steps = add_steps,
};
