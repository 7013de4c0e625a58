#include "tests/unit/unit.h"

#include "kernels/graph/chain.h"
#include "kernels/graph/library.h"

static struct library library = {.users = 1};
static struct error error;

TEST(case_and_spacing_of_a_chain_do_not_matter) {
    const char *messy = "\tGray|MEDIAN  Size = 5\r\n| convolve weights=1, 2, 1 width=3 ";
    struct chain *chain = chain_create(messy, &library, &error);
    assert_non_null(chain);
    assert_string_equal(chain_text(chain), "Gray | MEDIAN Size=5 | convolve weights=1,2,1 width=3");
    chain_release(chain);
}

TEST(an_empty_stage_and_a_repeated_option_are_refused) {
    assert_null(chain_create("gray || median", &library, &error));
    assert_null(chain_create("median size=3 size=5", &library, &error));
    assert_contains(error.text, ">>size=5<<");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(case_and_spacing_of_a_chain_do_not_matter),
        cmocka_unit_test(an_empty_stage_and_a_repeated_option_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
