#include "daemon/compute/user_stages.h"

#include <stdlib.h>

#include "daemon/compute/compiler.h"
#include "daemon/compute/tuner.h"
#include "kernels/custom.h"
#include "kernels/links.h"

bool user_stages_in(const struct chain *chain) {
    for (size_t i = 0; i < chain->count; i++)
        if (chain->links[i].stage->source)
            return true;
    return false;
}

/* Clear the lowering afterwards, whatever this returns. */
static bool lower_for_any_format(const struct chain *chain, struct lowering *lowering,
                                 struct error *error) {
    static const struct encoding common[] = {
        {{SAMPLE_U16, 1}}, {{SAMPLE_U8, 1}}, {{SAMPLE_U8, 1, MOSAIC_RG}}};
    *lowering = (struct lowering){0};
    for (size_t i = 0; i < COUNT(common); i++) {
        lowering_clear(lowering);
        if (chain_lower(chain, &common[i], lowering, error))
            return true;
    }
    return false;
}

static bool compile_pass(const struct device *device, const struct pass *pass,
                         struct error *error) {
    char *source = pass_source(pass, false);
    cl_kernel kernel = NULL;
    bool ok = !custom_is_in(source) || (kernel = compiler_build(device->compiler, source, error));
    if (kernel)
        clReleaseKernel(kernel);
    free(source);
    return ok;
}

bool user_stages_compile(const struct device *device, const struct chain *chain,
                         struct error *error) {
    struct lowering lowering;
    struct plan plan = {0};
    bool ok = lower_for_any_format(chain, &lowering, error);
    if (ok)
        tuner_recall(device, &lowering, &plan);
    for (size_t i = 0; ok && i < plan.count; i++)
        ok = compile_pass(device, &plan.passes[i], error);
    plan_clear(&plan);
    lowering_clear(&lowering);
    return ok;
}
