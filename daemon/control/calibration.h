/* Averages a stream's raw frames into a calibration. One thread at a time. */
#pragma once

#include "daemon/settings/settings.h"
#include "proto/value/geometry.h"
#include "proto/wire/message.h"

enum { CALIBRATION_FRAMES_MAX = 100 * 1000 };

struct calibrator {
    uint64_t client; /* who asked */
    struct name stream, name;
    uint64_t wanted, asked_ns, taken;
    int width, height;
    double *sums;
    enum calibration_kind kind;
    struct encoding encoding; /* of the first frame */
    struct error remarks;     /* for the report, after saving; each begins with "; " */
};

/* `request` is a `calibrate` message. `state` is the state folder, or NULL. Returns NULL on an
 * error. */
struct calibrator *calibrator_create(uint64_t client, const struct message *request,
                                     const char *state, struct error *error);

/* Accepts NULL. */
void calibrator_destroy(struct calibrator *calibrator);

/* Whether a frame had arrived before the calibration was asked for. */
bool calibrator_finds_stale(const struct calibrator *calibrator, uint64_t received_ns);

bool calibrator_add(struct calibrator *calibrator, const struct geometry *geometry,
                    const void *pixels, struct error *error);

/* Checks the image and replaces NAME.tif in the state folder atomically. The old file is kept as
 * NAME.previous.tif. This call is slow, and overwrites the sums. */
bool calibrator_save(struct calibrator *calibrator, const struct live_settings *live,
                     struct error *error);
