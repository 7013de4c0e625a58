#include "tests/unit/unit.h"

#include "client/camera/numbering.h"

TEST(every_gap_shows) {
    static const struct {
        uint64_t first, second, skipped;
    } cases[] = {
        {7, 8, 0},   {7, 10, 2},    {0, 0, 0},           {65535, 1, 0},        {65535, 65536, 0},
        {500, 0, 1}, {65534, 2, 2}, {100, 50000, 49899}, {30000, 9000, 44534}, {70000, 5, 1},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct numbering numbering = {0};
        assert_int_equal(numbering_next(&numbering, cases[i].first), cases[i].first);
        assert_int_equal(numbering_next(&numbering, cases[i].second),
                         cases[i].first + 1 + cases[i].skipped);
        assert_int_equal(numbering.skipped, cases[i].skipped);
    }
}

TEST(a_break_leaves_one_number_out) {
    struct numbering numbering = {.interrupted = true};
    assert_int_equal(numbering_next(&numbering, 40), 40);
    numbering.interrupted = true;
    assert_int_equal(numbering_next(&numbering, 1), 42);
    assert_int_equal(numbering_next(&numbering, 2), 43);
    assert_int_equal(numbering.skipped, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_gap_shows),
        cmocka_unit_test(a_break_leaves_one_number_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
