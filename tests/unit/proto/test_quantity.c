#include "tests/unit/unit.h"

#include "proto/base/quantity.h"

static struct error error;

TEST(sizes_are_read_as_people_type_them) {
    const char *const spellings[] = {"1536M", "1.5G", "1.5 GiB", "1.5gb", "1610612736"};
    for (size_t i = 0; i < COUNT(spellings); i++) {
        size_t bytes = 0;
        assert_true(size_parse(spellings[i], &bytes, &error));
        assert_int_equal(bytes, 1610612736);
    }
}

TEST(what_is_no_size_is_refused) {
    const char *const mistakes[] = {"", "-1M", "1,5G", "nan", "1e30T", "12 apples"};
    size_t bytes = 0;
    for (size_t i = 0; i < COUNT(mistakes); i++)
        assert_false(size_parse(mistakes[i], &bytes, &error));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_read_as_people_type_them),
        cmocka_unit_test(what_is_no_size_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
