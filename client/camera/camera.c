#include "client/camera/camera.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "client/common/terminal.h"

void camera_choose_interfaces(bool fake) {
    if (!fake)
        return;
    for (unsigned i = 0; i < arv_get_n_interfaces(); i++)
        arv_disable_interface(arv_get_interface_id(i));
    arv_enable_interface("Fake");
}

void camera_list(void) {
    arv_update_device_list();
    for (unsigned i = 0; i < arv_get_n_devices(); i++)
        print_line("%s  %s  %s", arv_get_device_id(i), arv_get_device_protocol(i),
                   arv_get_device_address(i));
    if (!arv_get_n_devices())
        say("there is no camera; check its power and cable, its subnet, and for USB that you "
            "are in the group plugdev");
}

bool camera_check(GError **failure, const char *what, struct error *error) {
    if (!*failure)
        return true;
    error_set(error, "cannot %s: %s", what, (*failure)->message);
    g_clear_error(failure);
    return false;
}

/* `word` is NAME=VALUE, or the NAME of a command. */
static bool set_feature(ArvCamera *camera, const char *word, struct error *error) {
    char *name = must(strndup(word, strcspn(word, "="))), *what = text_format("set %s", word);
    const char *value = strchr(word, '=');
    ArvGcNode *node = arv_device_get_feature(arv_camera_get_device(camera), name);
    GError *failure = NULL;
    bool ok = (ARV_IS_GC_FEATURE_NODE(node) ||
               FAIL(error, "the camera has no feature \"%s\"; `arv-tool-0.8 features` lists them",
                    name)) &&
              (value || ARV_IS_GC_COMMAND(node) ||
               FAIL(error, "%s needs a value; write %s=VALUE", name, name));
    if (ok && ARV_IS_GC_COMMAND(node))
        arv_gc_command_execute(ARV_GC_COMMAND(node), &failure);
    else if (ok && value)
        arv_gc_feature_node_set_value_from_string(ARV_GC_FEATURE_NODE(node), value + 1, &failure);
    ok = ok && camera_check(&failure, what, error);
    free(what);
    free(name);
    return ok;
}

/* Cameras round and limit values without reporting it. */
static void warn_if_changed(bool given, const char *option, double asked, double actual) {
    if (given && fabs(actual - asked) > 0.01 * fabs(asked))
        say("the camera made %s %g, not %g", option, actual, asked);
}

/* While the automatic mode is on, cameras refuse the value or soon replace it. */
static void set_exposure(ArvCamera *camera, double seconds, GError **failure) {
    if (arv_camera_is_exposure_auto_available(camera, NULL))
        arv_camera_set_exposure_time_auto(camera, ARV_AUTO_OFF, failure);
    if (!*failure)
        arv_camera_set_exposure_time(camera, 1e6 * seconds, failure);
}

static void set_gain(ArvCamera *camera, double gain, GError **failure) {
    if (arv_camera_is_gain_auto_available(camera, NULL))
        arv_camera_set_gain_auto(camera, ARV_AUTO_OFF, failure);
    if (!*failure)
        arv_camera_set_gain(camera, gain, failure);
}

static bool selected_trigger_is_on(ArvCamera *camera) {
    return g_strcmp0(arv_camera_get_string(camera, "TriggerMode", NULL), "On") == 0;
}

/* Aravis turns every trigger off when it sets a rate. It also moves TriggerSelector, on which the
 * meaning of a later TriggerMode=On depends. */
static void set_frame_rate(ArvCamera *camera, double fps, GError **failure) {
    const char *selected = arv_camera_get_string(camera, "TriggerSelector", NULL);
    unsigned count = 0;
    g_autofree const char **triggers = arv_camera_dup_available_triggers(camera, &count, NULL);
    for (unsigned i = 0; i < count; i++) {
        arv_camera_set_string(camera, "TriggerSelector", triggers[i], NULL);
        if (selected_trigger_is_on(camera))
            say("--fps turns off the camera's trigger %s; to keep the trigger, leave out --fps and "
                "add TriggerSelector=%s TriggerMode=On",
                triggers[i], triggers[i]);
    }
    if (!count && selected_trigger_is_on(camera))
        say("--fps turns off the camera's trigger; to keep the trigger, leave out --fps and add "
            "TriggerMode=On");
    arv_camera_set_frame_rate(camera, fps, failure);
    if (selected)
        arv_camera_set_string(camera, "TriggerSelector", selected, NULL);
}

/* Applies the settings in this order, because each one limits the range of the next. */
static bool configure(ArvCamera *camera, const struct arguments *arguments, struct error *error) {
    const bool *given = arguments->given;
    const struct roi *roi = &arguments->roi;
    GError *failure = NULL;
    arv_device_set_range_check_policy(arv_camera_get_device(camera), ARV_RANGE_CHECK_POLICY_ENABLE);
    if (arv_camera_is_gv_device(camera))
        arv_camera_gv_auto_packet_size(camera, NULL);
    if (arv_camera_is_uv_device(camera)) /* so that a transfer is always waiting for the camera */
        arv_camera_uv_set_usb_mode(camera, ARV_UV_USB_MODE_ASYNC);
    arv_camera_set_acquisition_mode(camera, ARV_ACQUISITION_MODE_CONTINUOUS, NULL);
    if (given[OPTION_FORMAT])
        arv_camera_set_pixel_format_from_string(camera, arguments->typed[OPTION_FORMAT], &failure);
    if (!camera_check(&failure, "set --format", error))
        return false;
    if (given[OPTION_ROI])
        arv_camera_set_region(camera, roi->x, roi->y, roi->size.width, roi->size.height, &failure);
    if (!camera_check(&failure, "set --roi", error))
        return false;
    if (given[OPTION_EXPOSURE])
        set_exposure(camera, arguments->exposure, &failure);
    if (!camera_check(&failure, "set --exposure", error))
        return false;
    if (given[OPTION_GAIN])
        set_gain(camera, arguments->gain, &failure);
    if (!camera_check(&failure, "set --gain", error))
        return false;
    if (given[OPTION_FPS])
        set_frame_rate(camera, arguments->fps, &failure);
    bool ok = camera_check(&failure, "set --fps", error);
    for (int i = 0; ok && i < arguments->operand_count; i++)
        ok = set_feature(camera, arguments->operands[i], error);
    warn_if_changed(ok && given[OPTION_EXPOSURE], "--exposure", arguments->exposure,
                    arv_camera_get_exposure_time(camera, NULL) / 1e6);
    warn_if_changed(ok && given[OPTION_GAIN], "--gain", arguments->gain,
                    arv_camera_get_gain(camera, NULL));
    warn_if_changed(ok && given[OPTION_FPS], "--fps", arguments->fps,
                    arv_camera_get_frame_rate(camera, NULL));
    return ok;
}

char *camera_choose(const struct arguments *arguments) {
    if (!arguments->camera)
        arv_update_device_list();
    const char *name = arguments->camera ? arguments->camera : arv_get_device_id(0);
    return name ? must(strdup(name)) : NULL;
}

ArvCamera *camera_open(const char *name, const struct arguments *arguments, struct error *error) {
    GError *failure = NULL;
    ArvCamera *camera = arv_camera_new(name, &failure);
    if (!camera_check(&failure, "open the camera", error))
        error_set(error, "%s; see `rimlight camera --list`", error->text);
    else if (configure(camera, arguments, error))
        return camera;
    g_clear_object(&camera);
    return NULL;
}
