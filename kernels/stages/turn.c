#include "kernels/stages/turn.h"

#include "kernels/parts/cells.h"

#define FILE_NAME "stages/turn.cl"

enum { MIRRORS_X = STEP_PARAMETERS, MIRRORS_Y };

static bool mirror(const struct step *step, struct extent *extent, struct error *error) {
    (void)error;
    bool x = step->parameters[MIRRORS_X].whole, y = step->parameters[MIRRORS_Y].whole;
    struct pixel_mapping *mapping = &extent->mapping;
    struct point corner = {x ? extent->width - 1 : 0, y ? extent->height - 1 : 0};
    *mapping = (struct pixel_mapping){mapping_to_original(mapping, corner),
                                      mapping_vector(mapping, (struct point){x ? -1 : 1, 0}),
                                      mapping_vector(mapping, (struct point){0, y ? -1 : 1})};
    return true;
}

static bool mirror_and_swap(const struct step *step, struct extent *extent, struct error *error) {
    mirror(step, extent, error);
    struct extent mirrored = *extent;
    extent->width = mirrored.height;
    extent->height = mirrored.width;
    extent->mapping.across = mirrored.mapping.down;
    extent->mapping.down = mirrored.mapping.across;
    return true;
}

void turn_add_step(struct graph *graph, struct turn turn) {
    struct step *step =
        turn.swaps_axes
            ? cells_add_step(graph, (struct snippet){FILE_NAME, "transpose"},
                             (struct group_area){32, 64}, (struct group_area){64, 256})
            : cells_add_step(graph, (struct snippet){FILE_NAME, "mirror"},
                             (struct group_area){128, 16}, (struct group_area){SIDE_MAX, 32});
    union parameter *mirrors = step_add_parameters(step, "MIRRORS", 2);
    mirrors[0].whole = turn.mirrors_x;
    mirrors[1].whole = turn.mirrors_y;
    step->resize = turn.swaps_axes ? mirror_and_swap : mirror;
    step->global.turns = true;
    step_include(step, (struct snippet){FILE_NAME, "runs"});
}
