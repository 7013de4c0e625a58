#include "daemon/control/control.h"

#include <stdlib.h>

#include "daemon/control/status.h"

enum { CALIBRATORS_MAX = 8 };

struct control {
    struct settings *settings;
    struct network *network;
    struct status status;
    struct changes *changes;
    struct calibrator *calibrators[CALIBRATORS_MAX];
    size_t calibrating;
};

struct control *control_create(const struct changes_context *parts, const struct device *device,
                               const struct statistics *statistics) {
    struct settings *settings = parts->settings;
    struct control *control = must(malloc(sizeof *control));
    *control = (struct control){
        .settings = settings,
        .network = parts->network,
        .status = {.instance = &settings->instance,
                   .started_ns = uv_hrtime(),
                   .memory = settings->memory,
                   .io_threads = (size_t)settings->io_threads,
                   .device = device,
                   .engine = parts->engine,
                   .network = parts->network,
                   .outputs = &settings->live.outputs,
                   .stream_table = parts->stream_table,
                   .statistics = statistics},
        .changes = changes_create(parts),
    };
    return control;
}

static struct calibrator *take_out(struct control *control, size_t index) {
    struct calibrator *calibrator = control->calibrators[index];
    control->calibrators[index] = control->calibrators[--control->calibrating];
    return calibrator;
}

void control_destroy(struct control *control) {
    while (control->calibrating)
        calibrator_destroy(take_out(control, 0));
    changes_destroy(control->changes);
    free(control);
}

char *control_describe(const struct control *control, enum message_type question) {
    struct status status = control->status;
    status.calibrating = control->calibrating;
    return question == MESSAGE_CONFIG   ? settings_write(control->settings)
           : question == MESSAGE_STAGES ? library_describe(control->settings->live.library)
                                        : status_write(&status);
}

bool control_take_request(struct control *control, uint64_t client, const struct message *order,
                          const char *text, struct error *error) {
    if (order->type == MESSAGE_SET) {
        changes_set(control->changes, client, &order->name, text);
        return true;
    }
    if (control->calibrating == CALIBRATORS_MAX)
        return FAIL(error, "the limit of %d calibrations at a time is reached; wait for one",
                    CALIBRATORS_MAX);
    struct calibrator *calibrator =
        calibrator_create(client, order, control->settings->live.state, error);
    if (calibrator)
        control->calibrators[control->calibrating++] = calibrator;
    return calibrator;
}

void control_reload(struct control *control, void (*on_done)(void)) {
    changes_reload(control->changes, on_done);
}

bool control_advance(struct control *control) {
    for (size_t i = control->calibrating;
         i-- > 0;) /* whoever has given up wants no file replaced later */
        if (!network_awaits_answer(control->network, control->calibrators[i]->client))
            calibrator_destroy(take_out(control, i));
    return changes_advance(control->changes);
}

bool control_is_done(const struct control *control) {
    return changes_are_done(control->changes);
}

bool control_is_calibrating(const struct control *control, const struct name *stream) {
    for (size_t i = 0; i < control->calibrating; i++)
        if (name_equal(&control->calibrators[i]->stream, stream))
            return true;
    return false;
}

static void refuse_calibration(struct control *control, size_t index, const struct error *reason) {
    network_answer(control->network, control->calibrators[index]->client,
                   &(struct message){MESSAGE_ERROR, .reason = *reason}, NULL);
    calibrator_destroy(take_out(control, index));
}

void control_refuse_calibrations(struct control *control, const struct name *stream,
                                 const struct error *reason) {
    for (size_t i = control->calibrating; i-- > 0;)
        if (name_equal(&control->calibrators[i]->stream, stream))
            refuse_calibration(control, i, reason);
}

void control_take_raw(struct control *control, const struct result_header *raw,
                      const void *pixels) {
    for (size_t i = control->calibrating; i-- > 0;) {
        struct calibrator *calibrator = control->calibrators[i];
        struct error reason;
        if (!name_equal(&calibrator->stream, &raw->header.stream) ||
            calibrator_finds_stale(calibrator, raw->received_ns))
            continue;
        if (!calibrator_add(calibrator, &raw->header.geometry, pixels, &reason))
            refuse_calibration(control, i, &reason);
        else if (calibrator->taken == calibrator->wanted)
            changes_calibrate(control->changes, take_out(control, i));
    }
}
