/* Changes to a running daemon, one after the other. Each is prepared off the loop while the old
 * chains go on running, is tried against the live streams, and then applies to the jobs submitted
 * from that moment on. No stream waits for a change. Only the loop's thread may call. */
#pragma once

#include "daemon/control/calibration.h"
#include "daemon/streams/frame_path.h"

struct changes;

/* The path outlives the changes. `on_prepared` comes straight from the loop, and means that
 * changes_advance has work. */
struct changes *changes_create(struct frame_path *path, void (*on_prepared)(void *context),
                               void *context);

/* Once none is left. */
void changes_destroy(struct changes *changes);

/* These answer the client of that number. `text` is a chain, or STAGE.OPTION=VALUE pairs. */
void changes_set(struct changes *changes, uint64_t client, const struct name *output,
                 const char *text);

/* Takes the complete calibration, saves it, and gives it to the chains that name it. */
void changes_calibrate(struct changes *changes, struct calibrator *calibrator);

/* Reads the settings again, logs how that went, and then calls `on_done`. */
void changes_reload(struct changes *changes, void (*on_done)(void));

/* Does what can be done now. */
void changes_advance(struct changes *changes);

bool changes_are_done(const struct changes *changes);
