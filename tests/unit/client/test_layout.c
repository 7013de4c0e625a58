/* Programs that were compiled against a released rimlight.h rely on these numbers. */
#include <rimlight.h>

#include "tests/unit/unit.h"

static void test_structures_and_constants_are_as_released(void **state) {
    (void)state;
    const size_t pairs[][2] = {
        {sizeof(rim_error), 1024},
        {sizeof(rim_frame), 104},
        {offsetof(rim_frame, height), 4},
        {offsetof(rim_frame, channels), 8},
        {offsetof(rim_frame, stride), 12},
        {offsetof(rim_frame, dtype), 16},
        {offsetof(rim_frame, format), 24},
        {offsetof(rim_frame, meta), 32},
        {offsetof(rim_frame, time_ns), 40},
        {offsetof(rim_frame, number), 48},
        {offsetof(rim_frame, has_number), 56},
        {offsetof(rim_frame, size), 64},
        {offsetof(rim_ack, outcome), 8},
        {offsetof(rim_ack, reason), 16},
        {offsetof(rim_result, pixels), 104},
        {offsetof(rim_result, size), 112},
        {offsetof(rim_result, received_ns), 120},
        {offsetof(rim_result, seq), 128},
        {offsetof(rim_result, lost_before), 136},
        {offsetof(rim_result, revision), 144},
        {offsetof(rim_result, chain), 152},
        {offsetof(rim_result, restarted), 160},
        {offsetof(rim_result, columns), 168},
        {offsetof(rim_result, unit), 176},
        {offsetof(rim_result, truncated), 184},
        {offsetof(rim_result, level), 192},
        {offsetof(rim_result, frames), 200},
        {offsetof(rim_result, first_frame), 208},
        {offsetof(rim_result, mapping), 216},
        {sizeof(rim_counts), 32},
        {RIM_TIMEOUT, 1},
        {RIM_INVALID, 2},
        {RIM_FAILED, 3},
        {RIM_DISCONNECTED, 4},
        {RIM_CUT_OFF, 5},
        {RIM_REJECTED, 1},
        {RIM_DROPPED, 2},
        {RIM_LATEST, 1},
        {RIM_SAMPLED, 2},
        {RIM_SKIP, 3},
    };
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++)
        assert_int_equal(pairs[i][0], pairs[i][1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_structures_and_constants_are_as_released)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
