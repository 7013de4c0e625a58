#include "kernels/graph/stage.h"

const char *const border_names[] = {"mirror", "replicate", "zero", NULL};
const char *const norm_names[] = {"l1", "l2", NULL};

const struct type *stage_result_type(struct graph *graph, const struct value *type) {
    if (type->set)
        graph->pixel.sample = (enum sample)type->whole;
    graph->pixel.depth = 0;
    return type_of(graph->pixel.sample);
}
