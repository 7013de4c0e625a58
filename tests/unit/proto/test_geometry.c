#include "tests/unit/unit.h"

#include "proto/value/geometry.h"

static struct error error;

TEST(the_largest_frame_does_not_overflow) {
    struct geometry geometry;
    struct encoding rgb = {{SAMPLE_F32, 3}};
    assert_true(geometry_init(&geometry, SIDE_MAX, SIDE_MAX, &rgb, 0, &error));
    assert_true(geometry_bytes(&geometry) == UINT64_C(12) << 30);
    assert_false(geometry_init(&geometry, SIDE_MAX + 1, 1, &rgb, 0, &error));
    assert_false(geometry_init(&geometry, (UINT64_C(1) << 32) + 1, 1, &rgb, 0, &error));
}

TEST(padded_rows_suggest_a_stride) {
    struct geometry geometry = {1480, 1552, {{SAMPLE_U16, 1}}};
    assert_false(geometry_check_size(&geometry, 4618752, &error));
    assert_contains(error.text, "4,593,920 bytes expected");
    assert_contains(error.text, "stride");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_largest_frame_does_not_overflow),
        cmocka_unit_test(padded_rows_suggest_a_stride),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
