#include "kernels/graph/stage.h"

enum { X, Y, WIDTH, HEIGHT };

static bool resize(const struct step *step, struct extent *extent, struct error *error) {
    int x = step->parameters[X].whole, y = step->parameters[Y].whole;
    int width = step->parameters[WIDTH].whole, height = step->parameters[HEIGHT].whole;
    bool fits_across = x + (width ? width : 1) <= extent->width;
    if (!fits_across || y + (height ? height : 1) > extent->height)
        return FAIL(error, "%s=%d%s reaches outside the frame of %dx%d; keep %s within %d",
                    fits_across ? "y" : "x", fits_across ? y : x,
                    fits_across ? " with this height" : " with this width", extent->width,
                    extent->height, fits_across ? "y + height" : "x + width",
                    fits_across ? extent->height : extent->width);
    extent->width = width ? width : extent->width - x;
    extent->height = height ? height : extent->height - y;
    extent->is_cropped_or_binned = true;
    mapping_resample(&extent->mapping, (struct point){x, y}, 1);
    return true;
}

static bool add_steps(struct graph *graph, const struct value *values, struct error *error) {
    (void)error;
    struct step *step = graph_add(graph, STEP_RESAMPLE,
                                  (struct snippet){"stages/crop.cl", "window"}, graph_type(graph));
    for (int i = X; i <= HEIGHT; i++)
        step->parameters[i].whole = values[i].whole;
    step->resampling.unaligned = values[X].whole % 4 != 0;
    step->resize = resize;
    return true;
}

const struct stage stage_crop = {
    .name = "crop",
    .help = "a rectangle of the frame",
    .moves_pixels = true,
    .takes = TAKES_COLOUR | TAKES_MOSAIC,
    .options = {{"x", "its first column", OPTION_INTEGER, "0", 0, SIDE_MAX - 1, .live = true},
                {"y", "its first row", OPTION_INTEGER, "0", 0, SIDE_MAX - 1, .live = true},
                {"width", "auto goes to the edge", OPTION_INTEGER, "auto", 1, SIDE_MAX,
                 .live = true},
                {"height", "auto goes to the edge", OPTION_INTEGER, "auto", 1, SIDE_MAX,
                 .live = true}},
    .add_steps = add_steps,
};
