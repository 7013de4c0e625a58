#include "client/video/device.h"

#include <errno.h>
#include <glob.h>
#include <string.h>
#include <unistd.h>

#include "client/common/terminal.h"
#include "client/video/modes.h"
#include "client/video/plugins.h"

/* Returns what the device offers, or NULL. The caller frees the device's name, if it asks for it.
 */
static GstCaps *query(const char *path, char **name, struct error *error) {
    if (access(path, R_OK | W_OK) != 0) {
        error_set(error, "cannot open %s: %s%s", path, strerror(errno),
                  errno == EACCES ? "; run `sudo adduser $USER video`, and log in again" : "");
        return NULL;
    }
    g_autoptr(GstElement) source = gst_element_factory_make("v4l2src", NULL);
    if (!source) {
        plugins_report_element("v4l2src", error);
        return NULL;
    }
    g_object_set(gst_object_ref_sink(source), "device", path, NULL);
    if (gst_element_set_state(source, GST_STATE_READY) == GST_STATE_CHANGE_FAILURE) {
        error_set(error, "%s does not capture video; choose another device", path);
        return NULL;
    }
    g_autoptr(GstPad) pad = gst_element_get_static_pad(source, "src");
    GstCaps *offered = gst_pad_query_caps(pad, NULL);
    if (name)
        g_object_get(source, "device-name", name, NULL);
    gst_element_set_state(source, GST_STATE_NULL);
    return offered;
}

/* GStreamer's device monitor is not used, because some of its providers search the network. */
void device_list_all(void) {
    glob_t found = {0};
    glob("/dev/video*", 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        struct error error;
        g_autofree char *name = NULL;
        g_autoptr(GstCaps) offered = query(path, &name, &error);
        if (offered)
            print_line("%-13s %s", path, name);
        else
            say("%s", error.text);
    }
    if (!found.gl_pathc)
        say("there is no V4L2 device; check that the camera is plugged in");
    globfree(&found);
}

bool device_list_modes(const char *path, struct error *error) {
    g_autoptr(GstCaps) offered = query(path, NULL, error);
    g_auto(GStrv) lines = offered ? modes_describe(offered) : NULL;
    for (char **line = lines; line && *line; line++)
        print_line("%s", *line);
    return offered;
}

GstCaps *device_choose_mode(const char *path, const struct arguments *arguments,
                            struct error *error) {
    g_autoptr(GstCaps) offered = query(path, NULL, error);
    GstCaps *mode = offered ? modes_choose(offered, arguments) : NULL;
    if (offered && !mode) {
        const struct option_use uses[] = {{OPTION_FORMAT}, {OPTION_SIZE}, {OPTION_FPS}, {0}};
        const char *words[2 * COUNT(uses)] = {0};
        arguments_forward(arguments, uses, words);
        g_autofree char *wanted = g_strjoinv(" ", (char **)words);
        error_set(error, "%s has no mode for \"%s\"; `rimlight video --list %s` lists its modes",
                  path, wanted, path);
    }
    return mode;
}
