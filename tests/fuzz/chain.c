/* A chain, then perhaps a line that edits it: parsed, lowered, planned and written as kernels. */
#include "kernels/graph/chain.h"

#include "kernels/graph/library.h"
#include "kernels/graph/plan.h"
#include "tests/fuzz/fuzz.h"

static bool load_calibration(const struct library *library, const struct name *name,
                             struct calibration *image, struct error *error) {
    (void)library, (void)error;
    int width = (int)strlen(name->text);
    *image = (struct calibration){width, 2, must(calloc(2 * (size_t)width, sizeof(float)))};
    for (int i = 0; i < 2 * width; i++)
        image->pixels[i] = (float)name->text[i % width];
    return true;
}

static void plan_for(const struct chain *chain, size_t choice) {
    static const char *const formats[] = {"Mono8", "Mono16", "Mono12p", "RGB8", "BayerRG8"};
    struct target target = {choice % 2, 4, 256, 48 << 10};
    struct geometry geometry = {1 + (int)(choice % 37), 2, {{SAMPLE_F32, 1}}};
    struct error error = {""};
    if (choice % 7 < COUNT(formats))
        format_parse(formats[choice % 7], &geometry.encoding, &error);
    struct graph graph;
    struct plan plan = {0};
    bool ok = chain_lower(chain, &geometry.encoding, &graph, &error);
    if (ok)
        plan_complete(&plan, &graph, &target, target_schedules(&target));
    struct position position = position_of(&geometry);
    struct dispatch dispatch;
    for (size_t i = 0; ok && i < plan.count; i++)
        if ((ok = pass_dispatch(&plan.passes[i], &target, &position, &dispatch, &error)))
            free(pass_source(&plan.passes[i], dispatch.aligned));
    if (!ok)
        check_refusal(&error);
    plan_clear(&plan);
    graph_clear(&graph);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const struct library library = {.load_calibration = load_calibration};
    struct error error = {""};
    char *text = must(strndup((const char *)data, size)), *edit = text;
    struct chain *chain = chain_create(strsep(&edit, "\n"), &library, &error);
    struct chain *again = !chain ? NULL
                          : edit && chain_is_edit(edit)
                              ? chain_edit(chain, edit, &error)
                              : must(chain_create(chain_text(chain), &library, &error));
    if (again)
        plan_for(again, size);
    else
        check_refusal(&error);
    chain_destroy(again);
    chain_destroy(chain);
    free(text);
    return 0;
}
