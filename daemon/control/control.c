#include "daemon/control/control.h"

#include <stdlib.h>

#include "daemon/control/calibration_requests.h"
#include "daemon/control/status.h"

struct control {
    struct status status;
    struct changes *changes;
    struct calibration_requests *calibrations;
};

struct control *control_create(struct frame_path *path, const struct device *device,
                               void (*on_progress)(void *context), void *context) {
    struct control *control = must(malloc(sizeof *control));
    control->status = (struct status){path, device, uv_hrtime()};
    control->changes = changes_create(path, on_progress, context);
    control->calibrations =
        calibration_requests_create(path, control->changes, on_progress, context);
    return control;
}

void control_destroy(struct control *control) {
    calibration_requests_destroy(control->calibrations);
    changes_destroy(control->changes);
    free(control);
}

char *control_describe(const struct control *control, const struct message *query,
                       struct error *error) {
    enum message_type question = query->type;
    if (question == MESSAGE_HISTORY)
        return history_write(changes_history(control->changes), &query->name, error);
    struct status status = control->status;
    const struct settings *settings = status.path->settings;
    status.calibrating = calibration_requests_count(control->calibrations);
    return question == MESSAGE_CONFIG   ? settings_write(settings)
           : question == MESSAGE_STAGES ? library_describe(settings->live.library)
                                        : status_write(&status);
}

bool control_take_request(struct control *control, uint64_t client, const struct message *request,
                          const char *text, struct error *error) {
    if (request->type == MESSAGE_CALIBRATE)
        return calibration_requests_add(control->calibrations, client, request, error);
    if (request->type == MESSAGE_RELOAD)
        changes_reload_for_client(control->changes, client);
    else if (*request->name.text)
        changes_change_output(control->changes, client, request, text);
    else
        return FAIL(error, "a \"%s\" message needs the \"name\" of an output",
                    message_type_names[request->type]);
    return true;
}

void control_reload(struct control *control, void (*on_done)(void)) {
    changes_reload(control->changes, on_done);
}

void control_advance(struct control *control) {
    calibration_requests_end_abandoned(control->calibrations);
    changes_advance(control->changes);
}

bool control_is_done(const struct control *control) {
    return changes_are_done(control->changes) &&
           !calibration_requests_are_adding(control->calibrations);
}
