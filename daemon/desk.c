#include "daemon/desk.h"

#include <stdlib.h>

#include "daemon/status.h"

enum { CALIBRATORS_MAX = 8 };

struct desk {
    struct settings *settings;
    struct network *network;
    struct status status;
    struct changes *changes;
    struct calibrator *calibrators[CALIBRATORS_MAX];
    size_t calibrating;
};

struct desk *desk_create(const struct changes_context *parts, const struct device *device,
                         const struct statistics *statistics) {
    struct settings *settings = parts->settings;
    struct desk *desk = must(malloc(sizeof *desk));
    *desk = (struct desk){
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
                   .roster = parts->roster,
                   .statistics = statistics},
        .changes = changes_create(parts),
    };
    return desk;
}

static struct calibrator *take_out(struct desk *desk, size_t index) {
    struct calibrator *calibrator = desk->calibrators[index];
    desk->calibrators[index] = desk->calibrators[--desk->calibrating];
    return calibrator;
}

void desk_destroy(struct desk *desk) {
    while (desk->calibrating)
        calibrator_destroy(take_out(desk, 0));
    changes_destroy(desk->changes);
    free(desk);
}

char *desk_describe(const struct desk *desk, enum message_type question) {
    struct status status = desk->status;
    status.calibrating = desk->calibrating;
    return question == MESSAGE_CONFIG   ? settings_write(desk->settings)
           : question == MESSAGE_STAGES ? library_describe(desk->settings->live.library)
                                        : status_write(&status);
}

bool desk_take_order(struct desk *desk, uint64_t client, const struct message *order,
                     const char *text, struct error *error) {
    if (order->type == MESSAGE_SET) {
        changes_set(desk->changes, client, &order->name, text);
        return true;
    }
    if (desk->calibrating == CALIBRATORS_MAX)
        return FAIL(error, "the limit of %d calibrations at a time is reached; wait for one",
                    CALIBRATORS_MAX);
    struct calibrator *calibrator =
        calibrator_create(client, order, desk->settings->live.state, error);
    if (calibrator)
        desk->calibrators[desk->calibrating++] = calibrator;
    return calibrator;
}

void desk_reload(struct desk *desk, void (*on_done)(void)) {
    changes_reload(desk->changes, on_done);
}

bool desk_advance(struct desk *desk) {
    for (size_t i = desk->calibrating;
         i-- > 0;) /* whoever has given up wants no file replaced later */
        if (!network_awaits_answer(desk->network, desk->calibrators[i]->client))
            calibrator_destroy(take_out(desk, i));
    return changes_advance(desk->changes);
}

bool desk_is_done(const struct desk *desk) {
    return changes_are_done(desk->changes);
}

bool desk_is_calibrating(const struct desk *desk, const struct name *stream) {
    for (size_t i = 0; i < desk->calibrating; i++)
        if (name_equal(&desk->calibrators[i]->stream, stream))
            return true;
    return false;
}

static void refuse_calibration(struct desk *desk, size_t index, const struct error *reason) {
    network_answer(desk->network, desk->calibrators[index]->client,
                   &(struct message){MESSAGE_ERROR, .reason = *reason}, NULL);
    calibrator_destroy(take_out(desk, index));
}

void desk_refuse_calibrations(struct desk *desk, const struct name *stream,
                              const struct error *reason) {
    for (size_t i = desk->calibrating; i-- > 0;)
        if (name_equal(&desk->calibrators[i]->stream, stream))
            refuse_calibration(desk, i, reason);
}

void desk_take_raw(struct desk *desk, const struct result_header *raw, const void *pixels) {
    for (size_t i = desk->calibrating; i-- > 0;) {
        struct calibrator *calibrator = desk->calibrators[i];
        struct error reason;
        if (!name_equal(&calibrator->stream, &raw->header.stream) ||
            calibrator_finds_stale(calibrator, raw->received_ns))
            continue;
        if (!calibrator_add(calibrator, &raw->header.geometry, pixels, &reason))
            refuse_calibration(desk, i, &reason);
        else if (calibrator->taken == calibrator->wanted)
            changes_calibrate(desk->changes, take_out(desk, i));
    }
}
