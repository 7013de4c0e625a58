#include "tests/unit/unit.h"

#include "proto/wire/record.h"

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

/* A result with every key of release 0.1, as that release writes it. */
static const char released[] =
    "{\"shape\":[3,5],\"dtype\":\"uint8\",\"format\":\"Mono8\",\"stream\":\"a\",\"frame\":1,"
    "\"time_ns\":2,\"meta\":[3],\"output\":\"b\",\"received_ns\":4,\"origin\":[5,6],\"binning\":7,"
    "\"packed_width\":8,\"thresholds\":[9.5,10.0],\"seq\":11,\"missing\":12,\"revision\":13,"
    "\"instance\":\"c\"}";

TEST(a_result_is_encoded_as_in_the_release) {
    struct result_header result;
    assert_true(result_header_parse(released, strlen(released), &result, &error));
    char *text = result_header_write(&result);
    assert_string_equal(text, released);
    result.annotations.has_level = true; /* which a released client must not get */
    struct record record = record_of_result(&result, false).record;
    struct {
        uint32_t flags, outcome;
        uint64_t frame, time_ns, received_ns, seq, missing, revision;
        int32_t binning, origin_y, origin_x, packed_width;
        double thresholds[2];
    } expected = {7, 0, 1, 2, 4, 11, 12, 13, 7, 5, 6, 8, {9.5, 10}};
    assert_memory_equal((char *)&record + 80, &expected, sizeof expected);
    assert_int_equal(record.tail, strlen("[3]"));
    free(text);
    header_clear(&result.header);
}

TEST(an_extension_is_as_documented_and_may_be_longer) {
    struct {
        double level;
        uint64_t truncated;
        char unknown[96], meta[8];
    } tail = {2.5, 9, .meta = "[1,2,34]"};
    struct record record = {RECORD_RESULT, sizeof tail, .layout = {2, 0, 1, 0, "float64"},
                            .flags = 8, .outcome = sizeof tail - sizeof tail.meta};
    struct annotations chain = {.columns = "x y"};
    struct layout_cache cache = {0};
    struct result_header result;
    assert_true(record_read_result(&cache, &record, (char *)&tail, &chain, &result, &error));
    assert_true(result.annotations.has_level && result.annotations.level == 2.5);
    assert_int_equal(result.annotations.truncated, 9);
    assert_string_equal(result.header.meta, "[1,2,34]");
    header_clear(&result.header);
    record.outcome = record.tail + 1;
    assert_false(record_read_result(&cache, &record, (char *)&tail, &chain, &result, &error));
}

TEST(a_bad_table_header_names_the_cause) {
    static const char *const cases[][2] = {
        {"\"columns\":[]", "list of names"},
        {"\"columns\":\"x y\"", "list of names"},
        {"\"columns\":[\"x\",1]", "list of names"},
        {"\"columns\":[\"x\",\"x\"]", "two columns named"},
        {"\"columns\":[\"x y\"]", "valid column name"},
        {"\"columns\":[\"x\"]", "shape [rows, 1]"},
        {"\"columns\":[\"x\",\"y\"],\"unit\":\"0123456789abcdef\"", "\"unit\" exceeds"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        char *text = text_format("{\"shape\":[0,2],\"dtype\":\"float64\",%s}", cases[i][0]);
        struct result_header result;
        assert_false(result_header_parse(text, strlen(text), &result, &error));
        assert_contains(error.text, cases[i][1]);
        header_clear(&result.header);
        free(text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_header_survives_writing_and_reading),
        cmocka_unit_test(a_bad_header_still_tells_whose_frame_it_is),
        cmocka_unit_test(every_truncation_is_refused),
        cmocka_unit_test(a_result_is_encoded_as_in_the_release),
        cmocka_unit_test(an_extension_is_as_documented_and_may_be_longer),
        cmocka_unit_test(a_bad_table_header_names_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
