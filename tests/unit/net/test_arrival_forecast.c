#include "tests/unit/unit.h"

#include "daemon/net/arrival_forecast.h"
#include "proto/base/clock.h"

/* Returns the time of the last frame. */
static uint64_t add_frames(struct arrival_forecast *forecast, uint64_t period_ns, int count) {
    for (int i = 0; i < count; i++)
        arrival_forecast_add(forecast, forecast->last_ns + period_ns);
    return forecast->last_ns;
}

TEST(a_steady_frame_is_awaited_only_around_its_time) {
    struct arrival_forecast forecast = {NS_PER_S};
    uint64_t period_ns = NS_PER_S / 100, due_ns = add_frames(&forecast, period_ns, 2) + period_ns;
    assert_int_equal(arrival_forecast_start(&forecast), due_ns - FORECAST_EARLY_NS);
    assert_true(arrival_forecast_is_due(&forecast, due_ns));
    assert_false(arrival_forecast_is_due(&forecast, due_ns - FORECAST_EARLY_NS - 1));
    assert_false(arrival_forecast_is_due(&forecast, due_ns + FORECAST_LATE_NS));
}

TEST(fast_or_irregular_frames_are_not_awaited) {
    struct arrival_forecast forecast = {NS_PER_S};
    add_frames(&forecast, NS_PER_MS, 100);
    assert_int_equal(arrival_forecast_start(&forecast), 0);
    for (uint64_t interval_ms = 10; interval_ms < 30; interval_ms++) {
        add_frames(&forecast, interval_ms * NS_PER_MS, 1);
        assert_int_equal(arrival_forecast_start(&forecast), 0);
    }
}

TEST(the_period_survives_a_pause_and_follows_a_new_rate) {
    struct arrival_forecast forecast = {NS_PER_S};
    add_frames(&forecast, NS_PER_S / 100, 10);
    add_frames(&forecast, NS_PER_S, 1);
    uint64_t last_ns = add_frames(&forecast, NS_PER_S / 100, 1);
    assert_true(arrival_forecast_is_due(&forecast, last_ns + NS_PER_S / 100));
    last_ns = add_frames(&forecast, NS_PER_S / 25, 3);
    assert_true(arrival_forecast_is_due(&forecast, last_ns + NS_PER_S / 25));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_steady_frame_is_awaited_only_around_its_time),
        cmocka_unit_test(fast_or_irregular_frames_are_not_awaited),
        cmocka_unit_test(the_period_survives_a_pause_and_follows_a_new_rate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
