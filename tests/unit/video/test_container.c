#include "tests/unit/unit.h"

#include <glib.h>
#include <unistd.h>

#include "client/video/container.h"

#define PASSES(bytes) passes(bytes, sizeof(bytes) - 1)

static bool passes(const char *bytes, size_t size) {
    g_autofree char *path = NULL;
    int file = g_file_open_tmp(NULL, &path, NULL);
    assert_int_equal(write(file, bytes, size), size);
    close(file);
    struct error error;
    bool is_complete = container_check_length(path, "the file", &error);
    unlink(path);
    return is_complete;
}

TEST(one_missing_byte_is_noticed_with_each_kind_of_size) {
    assert_true(PASSES("RIFF\4\0\0\0AVI RIFF\4\0\0\0AVIX"));
    assert_false(PASSES("RIFF\4\0\0\0AVI RIFF\4\0\0\0AVI"));
    assert_true(PASSES("\x1a\x45\xdf\xa3\x81x\x18\x53\x80\x67\x40\2xy"));
    assert_false(PASSES("\x1a\x45\xdf\xa3\x81x\x18\x53\x80\x67\x40\2x"));
    assert_true(PASSES("\0\0\0\10ftyp\0\0\0\1mdat\0\0\0\0\0\0\0\22xy"));
    assert_false(PASSES("\0\0\0\10ftyp\0\0\0\1mdat\0\0\0\0\0\0\0\22x"));
    assert_false(PASSES("\0\0\0\10ftyp\0\0\0\1mdat\xff\xff\xff\xff\xff\xff\xff\xf8"));
}

TEST(a_size_that_was_never_written_passes) {
    assert_true(PASSES("RIFF\xff\xff\xff\xffxyz"));
    assert_true(PASSES("\x18\x53\x80\x67\1\xff\xff\xff\xff\xff\xff\xffxyz"));
    assert_true(PASSES("\x18\x53\x80\x67\0xyz"));
    assert_true(PASSES("\0\0\0\0mdatxyz"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_missing_byte_is_noticed_with_each_kind_of_size),
        cmocka_unit_test(a_size_that_was_never_written_passes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
