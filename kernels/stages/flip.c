#include "kernels/graph/stage.h"
#include "kernels/stages/turn.h"

enum { AXIS };
enum { X, Y, BOTH };

static const char *const axes[] = {"x", "y", "both", NULL};

static bool add_steps(struct graph *graph, const struct value *values, struct error *error) {
    (void)error;
    turn_add_step(graph, (struct turn){values[AXIS].whole != Y, values[AXIS].whole != X});
    return true;
}

const struct stage stage_flip = {
    .name = "flip",
    .help = "mirrors the frame",
    .takes = TAKES_COLOUR | TAKES_MOSAIC,
    .options = {{"axis", "x swaps left and right, and y swaps top and bottom", OPTION_WORD, "x",
                 .words = axes, .live = true}},
    .add_steps = add_steps,
    .moves_pixels = true,
};
