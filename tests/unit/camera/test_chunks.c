#include "client/camera/chunks.h"
#include "tests/unit/unit.h"

/* A chunk of 4 bytes, the image of 8, and another chunk of 4, each followed by its tag. */
static const char big[] = "timeID01\0\0\0\4"
                          "pixels..ID02\0\0\0\10"
                          "gainID03\0\0\0\4";
static const char little[] = "pixels..ID02\10\0\0\0"
                             "gainID03\4\0\0\0";

static void the_image_is_found_wherever_it_lies(void **state) {
    (void)state;
    assert_ptr_equal(chunks_find_image(big, sizeof big - 1, true, 6), big + 12);
    assert_ptr_equal(chunks_find_image(little, sizeof little - 1, false, 8), little);
}

static void a_damaged_list_or_a_short_image_is_refused(void **state) {
    (void)state;
    assert_null(chunks_find_image(big, sizeof big - 1, true, 9));
    assert_null(chunks_find_image(big, sizeof big - 1, false, 6));
    assert_null(chunks_find_image(big, sizeof big - 2, true, 6));
    assert_null(chunks_find_image(big + 8, sizeof big - 9, true, 6));
    assert_null(chunks_find_image(big, 0, true, 6));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_image_is_found_wherever_it_lies),
        cmocka_unit_test(a_damaged_list_or_a_short_image_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
