#include "tests/unit/unit.h"

#include "kernels/graph/chain.h"
#include "kernels/graph/library.h"
#include "kernels/graph/plan.h"

static const struct target targets[] = {{true, 2, 4096, 1 << 20}, {false, 132, 1024, 48 << 10}};
static struct library library = {.users = 1};
static struct error error;

static size_t count_passes(const char *text, const struct target *target) {
    struct chain *chain = chain_create(text, &library, &error);
    struct graph graph;
    struct plan plan = {0};
    assert_non_null(chain);
    assert_true(
        chain_make_graph(chain, &(struct encoding){{SAMPLE_U8, 3}}, target->cpu, &graph, &error));
    plan_complete(&plan, &graph, target, target_schedules(target));
    assert_int_equal(plan_steps(&plan), graph.count);
    size_t count = plan.count;
    plan_clear(&plan);
    graph_clear(&graph);
    chain_release(chain);
    return count;
}

TEST(points_and_stencils_fuse_and_a_resampling_starts_a_pass) {
    const char *messy = "\tGray|MEDIAN  Size = 5\r\n| convolve weights=1, 2, 1 width=3 ";
    for (size_t i = 0; i < COUNT(targets); i++) {
        assert_int_equal(count_passes("copy", &targets[i]), 1);
        assert_int_equal(count_passes("gray | median | sobel | threshold level=9", &targets[i]), 1);
        assert_int_equal(count_passes("gray | bin | median", &targets[i]), 1);
        assert_int_equal(count_passes("gray | median | bin", &targets[i]), 2);
        assert_int_equal(count_passes(messy, &targets[i]), 1);
    }
}

TEST(the_longest_chain_of_the_widest_stencils_has_a_plan) {
    char text[1024] = "gray", *end = text + strlen(text);
    for (int i = 1; i < CHAIN_STAGES_MAX; i++)
        end = stpcpy(end, "|gaussian sigma=32");
    for (size_t i = 0; i < COUNT(targets); i++)
        assert_in_range(count_passes(text, &targets[i]), 2, 2 * CHAIN_STAGES_MAX);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(points_and_stencils_fuse_and_a_resampling_starts_a_pass),
        cmocka_unit_test(the_longest_chain_of_the_widest_stencils_has_a_plan),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
