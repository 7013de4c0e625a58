#include "tests/unit/unit.h"

#include "daemon/net/wait_budget.h"

TEST(one_wait_is_bounded) {
    struct wait_budget wait_budget = {0};
    assert_int_equal(wait_budget_left(&wait_budget, NS_PER_S), WAIT_BUDGET_WAIT_MAX_NS);
    assert_int_equal(wait_budget_left(&wait_budget, NS_PER_S + 5), WAIT_BUDGET_WAIT_MAX_NS - 5);
    assert_int_equal(wait_budget_left(&wait_budget, 2 * NS_PER_S), 0);
}

TEST(endless_stalls_take_a_tenth_of_the_time) {
    struct wait_budget wait_budget = {0};
    uint64_t now = 0, waited = 0;
    for (; now < 1000 * NS_PER_S; now += NS_PER_S / 100) {
        uint64_t wait = wait_budget_left(&wait_budget, now);
        waited += wait;
        wait_budget_end(&wait_budget, now += wait);
    }
    assert_in_range(waited, now / 12, now / 9);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_wait_is_bounded),
        cmocka_unit_test(endless_stalls_take_a_tenth_of_the_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
