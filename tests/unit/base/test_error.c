#include "tests/unit/unit.h"

#include "proto/base/base.h"

static struct error error;

TEST(an_error_holds_no_control_character) {
    error_set(&error, "%s", "a\n\033[2J\xff\xc3\xa9");
    assert_string_equal(error.text, "a??[2J?\xc3\xa9");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_error_holds_no_control_character),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
