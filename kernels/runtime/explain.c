#include "kernels/runtime/explain.h"

#include <stdlib.h>

#include "kernels/runtime/tuner.h"

void explain_stages(FILE *out, const struct library *library) {
    const struct stage *stage = NULL;
    for (size_t i = 0; (stage = library_stage(library, i)); i++) {
        fprintf(out, "%s%s: %s\n", i ? "\n" : "", stage->name, stage->help);
        for (const struct option *option = stage->options; option->name; option++)
            option_describe(out, option);
        if (stage->table)
            fprintf(out, "    gives a table with the columns: %s\n", stage->table->columns);
    }
}

static void explain_plan(FILE *out, const struct plan *plan) {
    for (size_t i = 0; i < plan->count; i++) {
        fprintf(out, "// pass %zu: ", i + 1);
        pass_describe(out, &plan->passes[i]);
        fputc('\n', out);
    }
    for (size_t i = 0; i < plan->count; i++) {
        const struct pass *pass = &plan->passes[i];
        char *source = pass_source(pass, pass_has_aligned_kernel(pass));
        fprintf(out, "\n// source of pass %zu\n%s", i + 1, source);
        free(source);
    }
}

bool explain_chain(FILE *out, const struct device *device, const struct chain *chain,
                   const struct encoding *encoding, struct error *error) {
    struct graph graph;
    bool built = chain_make_graph(chain, encoding, device->target.cpu, &graph, error);
    if (built) {
        struct plan plan;
        bool tuned = tuner_recall(device, &graph, &plan);
        fprintf(out, "// chain: %s\n// frames: %s in, %s out\n// device: %s (%s), %s\n",
                chain_text(chain), encoding_name(encoding),
                chain_gives_table(chain) ? "a table"
                : graph.pixel.mosaic     ? "a mosaic"
                                         : encoding_name(&(struct encoding){graph.pixel}),
                device->name, device->kind, tuned ? "tuned" : "default tuning");
        explain_plan(out, &plan);
        plan_clear(&plan);
    }
    graph_clear(&graph);
    return built;
}
