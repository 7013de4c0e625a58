#include "tests/unit/unit.h"

#include "daemon/control/calibration.h"
#include "proto/base/clock.h"

TEST(only_frames_from_before_the_order_are_stale_even_if_the_clock_is_set_back) {
    uint64_t now = clock_unix_ns(), hour = 3600 * NS_PER_S;
    assert_true(
        calibrator_finds_stale(&(struct calibrator){.asked_ns = now - hour}, now - 2 * hour));
    assert_false(calibrator_finds_stale(&(struct calibrator){.asked_ns = now - hour}, now));
    assert_false(calibrator_finds_stale(&(struct calibrator){.asked_ns = now + hour}, now));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_frames_from_before_the_order_are_stale_even_if_the_clock_is_set_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
