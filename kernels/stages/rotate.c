#include <math.h>

#include "kernels/graph/stage.h"
#include "kernels/stages/remap.h"
#include "kernels/stages/turn.h"

enum { DEGREES };

/* The kernel finds positions in 64-bit fixed point. Floats would be off by 0.0005 of a pixel in a
 * large frame, which is 30 counts at a sharp edge of 16 bits. */
enum { FRACTION_BITS = 40 };
enum { COSINE = REMAP_PARAMETERS, SINE = COSINE + 2, FIRST_X = SINE + 2, FIRST_Y = FIRST_X + 2 };

static bool resize(const struct step *step, struct extent *extent, struct error *error) {
    (void)step, (void)error;
    extent_interpolate(extent, extent->width, extent->height);
    return true;
}

static void set_fixed_point(union parameter *halves, double number) {
    uint64_t bits = (uint64_t)llrint(ldexp(number, FRACTION_BITS));
    halves[0].whole = (int)(uint32_t)bits;
    halves[1].whole = (int)(uint32_t)(bits >> 32);
}

static void set_rotation(const struct step *step, const struct extent *extent,
                         const struct target *target, union parameter *parameters) {
    remap_set_input_size(step, extent, target, parameters);
    double angle = step->values[DEGREES].number * M_PI / 180, cosine = cos(angle),
           sine = sin(angle);
    struct point centre = {(extent->width - 1) / 2.0, (extent->height - 1) / 2.0};
    set_fixed_point(&parameters[COSINE], cosine);
    set_fixed_point(&parameters[SINE], sine);
    set_fixed_point(&parameters[FIRST_X], centre.x - cosine * centre.x - sine * centre.y);
    set_fixed_point(&parameters[FIRST_Y], centre.y + sine * centre.x - cosine * centre.y);
}

static bool add_steps(struct graph *graph, const struct value *values, struct error *error) {
    double degrees = values[DEGREES].number;
    if (fmod(degrees, 90) == 0) {
        int quarters = ((int)(degrees / 90) + 4) % 4;
        if (quarters)
            turn_add_step(graph, (struct turn){quarters >= 2, quarters <= 2, quarters != 2});
        return true;
    }
    if (graph->pixel.mosaic)
        return FAIL(error, "a Bayer mosaic can be rotated only by a multiple of 90 degrees; put "
                           "\"gray |\" or \"debayer |\" before it");
    struct step *step = remap_add_step(graph, "rotation");
    step_add_parameters(step, "ROTATION", FIRST_Y + 2 - COSINE);
    step_define(step, "FRACTION_BITS", "%d", FRACTION_BITS);
    step->resize = resize;
    step->adapt = set_rotation;
    return true;
}

const struct stage stage_rotate = {
    .name = "rotate",
    .help = "rotates the frame clockwise",
    .takes = TAKES_COLOUR | TAKES_MOSAIC,
    .options = {{"degrees", "multiples of 90 are exact; other angles interpolate and keep the size",
                 OPTION_NUMBER, NULL, -360, 360}},
    .add_steps = add_steps,
    .moves_pixels = true,
};
