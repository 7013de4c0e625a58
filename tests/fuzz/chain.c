/* A chain, then perhaps a line that edits it: parsed, turned into steps, planned and written as
 * kernels. */
#include "kernels/graph/chain.h"

#include "kernels/graph/dispatch.h"
#include "kernels/graph/library.h"
#include "tests/fuzz/fuzz.h"

static struct calibration *load_calibration(const struct library *library, const struct name *name,
                                            struct error *error) {
    (void)library, (void)error;
    int width = (int)strlen(name->text);
    struct calibration *image = must(calibration_create(width, 2));
    for (int i = 0; i < 2 * width; i++)
        image->pixels[i] = (float)name->text[i % width];
    return image;
}

static struct calibration *load_windows(const struct library *library, const struct name *name,
                                        struct error *error) {
    (void)library, (void)error;
    return calibration_of_windows(&(struct window){(int)strlen(name->text), 0, 100, 2}, 1);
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
    bool ok = chain_make_graph(chain, &geometry.encoding, target.cpu, &graph, &error);
    if (ok)
        plan_complete(&plan, &graph, &target, target_schedules(&target));
    struct dispatch_list list = {0};
    ok = ok && dispatch_list_init(&list, &plan, &target, &geometry, &error);
    for (size_t i = 0; ok && i < plan.count; i++)
        free(pass_source(&plan.passes[i], list.passes[i].aligned));
    dispatch_list_clear(&list);
    if (!ok)
        check_refusal(&error);
    plan_clear(&plan);
    graph_clear(&graph);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static struct library library = {.users = 1,
                                     .load_calibration = load_calibration,
                                     .load_windows = load_windows,
                                     .load_positions = load_calibration};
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
    chain_release(again);
    chain_release(chain);
    free(text);
    return 0;
}
