#include "client/cli/scene_choice.h"

#include <math.h>
#include <sys/param.h>

#include "client/common/result_layout.h"

/* Returns a position or a length in pixels, whatever the table's unit. */
static double pixels_at(const rim_result *table, size_t row, const char *column) {
    return rim_result_value(table, row, rim_result_column(table, column)) /
           result_pixel_size(table);
}

static void write_beam_chain(struct size_option size, char chain[SCENE_TEXT_SIZE]) {
    (void)size;
    snprintf(chain, SCENE_TEXT_SIZE, "beam");
}

static void compare_beam(const rim_result *table, const struct scene_truth *truth,
                         struct comparison *comparison) {
    double x = pixels_at(table, 0, "x"), y = pixels_at(table, 0, "y");
    struct scene_point centre = truth->points[0];
    comparison->error = hypot(x - centre.x, y - centre.y);
    snprintf(comparison->line, sizeof comparison->line,
             "position  x %8.3f  y %8.3f   true x %8.3f  y %8.3f", x, y, centre.x, centre.y);
}

/* The caliper lies across the middle of the frame. */
static void write_part_chain(struct size_option size, char chain[SCENE_TEXT_SIZE]) {
    int x = size.width / 2, y = size.height / 2, half = MIN(size.width, size.height) * 5 / 12;
    snprintf(chain, SCENE_TEXT_SIZE, "caliper from=%d,%d to=%d,%d pixel=%.9gmm", x - half, y,
             x + half, y, scene_part_pixel_mm(size.width, size.height));
}

static void compare_part(const rim_result *table, const struct scene_truth *truth,
                         struct comparison *comparison) {
    double pixel = scene_part_pixel_mm(truth->width, truth->height);
    double width = pixel * pixels_at(table, 1, "gap");
    double true_width = pixel * (truth->points[1].x - truth->points[0].x);
    comparison->error = fabs(width - true_width);
    snprintf(comparison->line, sizeof comparison->line, "width     %.4f mm   true %.4f mm", width,
             true_width);
}

static void write_spots_chain(struct size_option size, char chain[SCENE_TEXT_SIZE]) {
    (void)size;
    snprintf(chain, SCENE_TEXT_SIZE,
             "convert type=float32 | gaussian sigma=2 | spots level=6sigma min_area=10");
}

/* The error is the rms distance from each true spot to the nearest one in the table. */
static void compare_spots(const rim_result *table, const struct scene_truth *truth,
                          struct comparison *comparison) {
    size_t found = table->frame.height;
    double squares = 0;
    for (size_t i = 0; i < truth->count; i++) {
        double nearest = NAN;
        for (size_t row = 0; row < found; row++)
            nearest = fmin(nearest, hypot(pixels_at(table, row, "x") - truth->points[i].x,
                                          pixels_at(table, row, "y") - truth->points[i].y));
        squares += nearest * nearest;
    }
    double distance = sqrt(squares / (double)truth->count);
    comparison->error = found == truth->count ? distance : NAN;
    snprintf(comparison->line, sizeof comparison->line,
             "spots     %zu   true %zu   %.3f pixels rms from the true positions", found,
             truth->count, distance);
}

static const struct scene_choice choices[] = {
    {OPTION_BEAM, &scene_beam, write_beam_chain, {"x", "y"}, compare_beam, "pixels", "not found"},
    {OPTION_PART, &scene_part, write_part_chain, {"gap"}, compare_part, "mm", "not found"},
    {OPTION_SPOTS,
     &scene_spots,
     write_spots_chain,
     {"x", "y"},
     compare_spots,
     "pixels",
     "wrong count"},
};

const struct scene_choice *scene_choice_find(const struct arguments *arguments) {
    for (size_t i = 0; i < COUNT(choices); i++)
        if (arguments->given[choices[i].option])
            return &choices[i];
    return NULL;
}

bool scene_choice_check(const struct arguments *arguments, struct error *error) {
    const struct scene_choice *first = scene_choice_find(arguments);
    for (size_t i = 0; first && i < COUNT(choices); i++)
        if (arguments->given[choices[i].option] && &choices[i] != first)
            return FAIL(error, "give %s or %s, not both", arguments_option_name(first->option),
                        arguments_option_name(choices[i].option));
    return true;
}
