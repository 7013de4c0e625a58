#include "kernels/runtime/selftest.h"

#include <stdlib.h>
#include <sys/param.h>

#include "kernels/graph/chain.h"
#include "kernels/graph/library.h"
#include "kernels/runtime/cache.h"
#include "kernels/runtime/compiler.h"
#include "kernels/runtime/tuner.h"

#define CACHE_KIND "passed"

/* Two fused windows with their borders, integer and float arithmetic, and run-time parameters. All
 * of its values are exact in a float. */
#define CHAIN                                                                                      \
    "median border=replicate | sobel norm=l1 border=replicate | "                                  \
    "convert type=float32 scale=0.5 offset=3"

/* Several work-groups and vectors, and a part of one more. */
enum { WIDTH = 148, HEIGHT = 45, PIXELS = WIDTH * HEIGHT };

static int pixel_at(const uint16_t *image, int x, int y) {
    return image[MIN(MAX(y, 0), HEIGHT - 1) * WIDTH + MIN(MAX(x, 0), WIDTH - 1)];
}

static uint16_t median_at(const uint16_t *image, int x, int y) {
    double window[9];
    for (int i = 0; i < 9; i++)
        window[i] = pixel_at(image, x + i % 3 - 1, y + i / 3 - 1);
    return (uint16_t)median_of(window, COUNT(window));
}

static int sobel_at(const uint16_t *image, int x, int y) {
    int across = 0, down = 0;
    for (int i = -1; i <= 1; i++) {
        int weight = 2 - abs(i);
        across += weight * (pixel_at(image, x + 1, y + i) - pixel_at(image, x - 1, y + i));
        down += weight * (pixel_at(image, x + i, y + 1) - pixel_at(image, x + i, y - 1));
    }
    return MIN(abs(across) + abs(down), UINT16_MAX);
}

static bool compare(const uint16_t *frame, const float *result, struct error *error) {
    uint16_t medians[PIXELS];
    for (int i = 0; i < PIXELS; i++)
        medians[i] = median_at(frame, i % WIDTH, i / WIDTH);
    for (int i = 0; i < PIXELS; i++) {
        double expected = sobel_at(medians, i % WIDTH, i / WIDTH) * 0.5 + 3;
        if (result[i] != expected)
            return FAIL(error,
                        "it computes wrong pixels (%g instead of %g at x=%d y=%d); update its "
                        "OpenCL driver",
                        result[i], expected, i % WIDTH, i / WIDTH);
    }
    return true;
}

static bool run_plan(const struct device *device, const struct plan *plan, struct error *error) {
    uint16_t frame[PIXELS];
    unsigned short seed[3] = {1, 2, 3};
    for (int i = 0; i < PIXELS; i++)
        frame[i] = (uint16_t)nrand48(seed);

    /* With a compiler of its own, this program is not counted or kept among those of the chains. */
    struct device tested = *device;
    tested.compiler = compiler_create(device);
    struct geometry geometry = {WIDTH, HEIGHT, plan->passes->graph->input};
    struct kernel_bench bench;
    struct frame_result layout;
    struct program *program = NULL;
    float *result = NULL;
    bool ok = kernel_bench_init(&bench, &tested, &geometry, frame, error) &&
              (program = program_create(&tested, plan, &geometry, error)) &&
              (result = kernel_bench_run(&bench, program, &layout, error)) &&
              compare(frame, result, error);
    free(result);
    program_release(program);
    kernel_bench_clear(&bench);
    compiler_destroy(tested.compiler);
    return ok;
}

static bool run_unless_cached(const struct device *device, const struct graph *graph,
                              struct error *error) {
    char *key = tuner_key(device, graph);
    size_t size = 0;
    void *passed = cache_load(device, CACHE_KIND, key, &size);
    struct plan plan = plan_default(graph, &device->target);
    bool ok = passed || run_plan(device, &plan, error);
    struct error ignored;
    if (ok && !passed)
        cache_store(device, CACHE_KIND, key, "", 0, &ignored);
    plan_clear(&plan);
    free(passed);
    free(key);
    return ok;
}

bool selftest_run(const struct device *device, struct error *error) {
    struct library *built_in = library_create(NULL);
    struct chain *chain = must(chain_create(CHAIN, built_in, error));
    library_release(built_in);
    struct graph graph;
    bool ok = chain_make_graph(chain, &(struct encoding){{SAMPLE_U16, 1}}, device->target.cpu,
                               &graph, error) &&
              run_unless_cached(device, &graph, error);
    graph_clear(&graph);
    chain_release(chain);
    return ok;
}
