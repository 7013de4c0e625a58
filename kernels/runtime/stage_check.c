#include "kernels/runtime/stage_check.h"

#include <stdlib.h>

#include "kernels/graph/chain_private.h"
#include "kernels/graph/user_stage.h"
#include "kernels/runtime/compiler.h"
#include "kernels/runtime/tuner.h"

bool user_stages_in(const struct chain *chain) {
    for (size_t i = 0; i < chain->count; i++)
        if (chain->calls[i].stage->source)
            return true;
    return false;
}

/* Clear the graph afterwards, whatever this returns. */
static bool graph_for_common_format(const struct chain *chain, struct graph *graph,
                                    struct error *error) {
    static const struct encoding common[] = {
        {{SAMPLE_U16, 1}}, {{SAMPLE_U8, 1}}, {{SAMPLE_U8, 1, MOSAIC_RG}}};
    *graph = (struct graph){0};
    for (size_t i = 0; i < COUNT(common); i++) {
        graph_clear(graph);
        if (chain_make_graph(chain, &common[i], false, graph, error))
            return true;
    }
    return false;
}

static bool compile_pass(const struct device *device, const struct pass *pass,
                         struct error *error) {
    char *source = pass_source(pass, false);
    cl_kernel kernel = NULL;
    bool ok = !user_stage_is_in(source) ||
              (kernel = compiler_build(device->compiler, source, kernel_shape_of(pass), error));
    if (kernel)
        clReleaseKernel(kernel);
    free(source);
    return ok;
}

bool user_stages_compile(const struct device *device, const struct chain *chain,
                         struct error *error) {
    struct graph graph;
    struct plan plan = {0};
    bool ok = graph_for_common_format(chain, &graph, error);
    if (ok)
        tuner_recall(device, &graph, &plan);
    for (size_t i = 0; ok && i < plan.count; i++)
        ok = compile_pass(device, &plan.passes[i], error);
    plan_clear(&plan);
    graph_clear(&graph);
    return ok;
}
