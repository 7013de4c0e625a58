#include "tests/unit/unit.h"

#include "proto/wire/header.h"

static struct error error;

static bool parse(const char *text, struct header *header) {
    return header_parse(text, strlen(text), DEFAULT_STREAM, header, &error);
}

TEST(a_header_survives_writing_and_reading) {
    struct header first, second;
    assert_true(parse("{\"shape\":[3,5],\"format\":\"Mono12p\",\"stride\":9,\"frame\":"
                      "18446744073709551615,\"meta\":[NaN]}",
                      &first));
    char *text = header_write(&first);
    assert_true(parse(text, &second));
    assert_true(second.frame == UINT64_MAX);
    assert_int_equal(geometry_bytes(&second.geometry), 2 * 9 + 8);
    assert_string_equal(format_name(&second.geometry.encoding), "Mono12p");
    assert_string_equal(second.meta, "[NaN]");
    free(text);
    header_clear(&first);
    header_clear(&second);
}

TEST(a_bad_header_still_tells_whose_frame_it_is) {
    struct header header;
    assert_false(
        parse("{\"shape\":[3,5],\"dtype\":\"<f8\",\"stream\":\"cam\",\"frame\":17}", &header));
    assert_string_equal(header.stream.text, "cam");
    assert_int_equal(header.frame, 17);
    header_clear(&header);
}

TEST(every_truncation_is_refused) {
    const char text[] = "{\"shape\":[3,5],\"dtype\":\"uint8\"}";
    for (size_t size = 0; size < sizeof text; size++) {
        struct header header;
        assert_int_equal(header_parse(text, size, DEFAULT_STREAM, &header, &error),
                         size == strlen(text));
        header_clear(&header);
    }
}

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
        cmocka_unit_test(a_header_survives_writing_and_reading),
        cmocka_unit_test(a_bad_header_still_tells_whose_frame_it_is),
        cmocka_unit_test(every_truncation_is_refused),
        cmocka_unit_test(the_largest_frame_does_not_overflow),
        cmocka_unit_test(padded_rows_suggest_a_stride),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
