#include "tests/unit/unit.h"

#include "daemon/net/patience.h"

TEST(one_wait_is_bounded) {
    struct patience patience = {0};
    assert_int_equal(patience_left(&patience, NS_PER_S), PATIENCE_WAIT_MAX_NS);
    assert_int_equal(patience_left(&patience, NS_PER_S + 5), PATIENCE_WAIT_MAX_NS - 5);
    assert_int_equal(patience_left(&patience, 2 * NS_PER_S), 0);
}

TEST(endless_stalls_take_a_tenth_of_the_time) {
    struct patience patience = {0};
    uint64_t now = 0, waited = 0;
    for (; now < 1000 * NS_PER_S; now += NS_PER_S / 100) {
        uint64_t wait = patience_left(&patience, now);
        waited += wait;
        patience_end(&patience, now += wait);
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
