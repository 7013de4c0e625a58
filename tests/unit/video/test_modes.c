#include "tests/unit/unit.h"

#include "client/video/modes.h"

/* Like most USB webcams, this one reaches its full rate at its full size only with MJPEG. */
static const char webcam[] =
    "image/jpeg,width=1920,height=1080,framerate={30000/1001,15/1};"
    "image/jpeg,width=640,height=480,framerate=30/1;"
    "video/x-raw,format=YUY2,width=1920,height=1080,framerate=5/1;"
    "video/x-raw,format={YUY2,GRAY8},width=640,height=480,framerate={30/1,15/1}";

static const char sensor[] =
    "video/x-bayer,format=grbg,width=[16,16384,2],height=[16,16384],framerate=[1/1,120/1]";

static void assert_chosen(const char *device, const char *options, const char *expected) {
    g_autofree char *line = g_strconcat("video ", options, NULL);
    g_auto(GStrv) words = g_strsplit(line, " ", 0);
    struct arguments arguments;
    struct error error;
    assert_true(arguments_parse((int)g_strv_length(words), words, &arguments, &error));
    g_autoptr(GstCaps) offered = gst_caps_from_string(device);
    g_autoptr(GstCaps) chosen = modes_choose(offered, &arguments);
    g_autoptr(GstCaps) wanted = expected ? gst_caps_from_string(expected) : NULL;
    if (chosen && wanted ? !gst_caps_is_equal(chosen, wanted) : chosen != wanted)
        fail_msg("\"%s\" chose %s", options, gst_caps_to_string(chosen));
}

TEST(the_largest_mode_wins_then_the_fastest_then_the_uncompressed) {
    assert_chosen(webcam, "", "image/jpeg,width=1920,height=1080,framerate=30000/1001");
    assert_chosen(webcam, "--size 640x480",
                  "video/x-raw,format=YUY2,width=640,height=480,framerate=30/1");
}

TEST(each_option_narrows_the_choice) {
    assert_chosen(webcam, "--fps 30", "image/jpeg,width=1920,height=1080,framerate=30000/1001");
    assert_chosen(webcam, "--format YCbCr422_8",
                  "video/x-raw,format=YUY2,width=1920,height=1080,framerate=5/1");
    assert_chosen(webcam, "--format Mono8 --fps 15",
                  "video/x-raw,format=GRAY8,width=640,height=480,framerate=15/1");
}

TEST(a_mode_that_the_device_lacks_is_not_replaced_by_a_near_one) {
    assert_chosen(webcam, "--fps 25", NULL);
    assert_chosen(webcam, "--size 640x400", NULL);
    assert_chosen(webcam, "--format Mono16", NULL);
    assert_chosen(sensor, "--size 101x100", NULL);
}

TEST(a_range_gives_the_value_asked_for_or_full_hd) {
    assert_chosen(sensor, "", "video/x-bayer,format=grbg,width=1920,height=1080,framerate=120/1");
    assert_chosen(sensor, "--format BayerGR8 --size 100x51 --fps 12.5",
                  "video/x-bayer,format=grbg,width=100,height=51,framerate=25/2");
}

TEST(the_list_gives_the_names_that_the_options_take) {
    g_autoptr(GstCaps) offered = gst_caps_from_string(webcam);
    g_auto(GStrv) lines = modes_describe(offered);
    g_autofree char *text = g_strjoinv("\n", lines);
    assert_int_equal(g_strv_length(lines), 8);
    assert_contains(text, "(converted)    image/jpeg  1920x1080 at 29.97 frames/s");
    assert_contains(text, "Mono8          GRAY8       640x480 at 15 frames/s");
}

int main(void) {
    g_setenv("GST_REGISTRY_DISABLE", "yes", true);
    gst_init(NULL, NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_largest_mode_wins_then_the_fastest_then_the_uncompressed),
        cmocka_unit_test(each_option_narrows_the_choice),
        cmocka_unit_test(a_mode_that_the_device_lacks_is_not_replaced_by_a_near_one),
        cmocka_unit_test(a_range_gives_the_value_asked_for_or_full_hd),
        cmocka_unit_test(the_list_gives_the_names_that_the_options_take),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    gst_deinit();
    return failures;
}
