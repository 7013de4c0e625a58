/* Changes to a running daemon. Each is prepared off the loop while the old chains go on running, is
 * tried against the live streams, and then applies to the jobs submitted from that moment on. No
 * stream waits for a change. Changes are made in the order of their requests, but one that waits
 * for its programs is passed by those that concern other outputs. Only the loop's thread may call.
 */
#pragma once

#include "daemon/control/calibration.h"
#include "daemon/control/history.h"
#include "daemon/streams/frame_path.h"

struct changes;

/* The path outlives the changes. `on_prepared` comes straight from the loop, and means that
 * changes_advance has work. */
struct changes *changes_create(struct frame_path *path, void (*on_prepared)(void *context),
                               void *context);

/* Once none is left. */
void changes_destroy(struct changes *changes);

/* `request` is a `set`, `add`, `remove` or `reset` message from the client of that number, which is
 * answered later. `text` is what followed the message. */
void changes_change_output(struct changes *changes, uint64_t client, const struct message *request,
                           const char *text);

/* Takes the complete calibration, saves it, and gives it to the chains that name it. */
void changes_calibrate(struct changes *changes, struct calibrator *calibrator);

/* Reads the settings again, logs how that went, and then calls `on_done`. */
void changes_reload(struct changes *changes, void (*on_done)(void));

/* The same, but this also tells the client how it went. */
void changes_reload_for_client(struct changes *changes, uint64_t client);

/* It belongs to the changes. */
const struct history *changes_history(const struct changes *changes);

/* Does what can be done now. */
void changes_advance(struct changes *changes);

bool changes_are_done(const struct changes *changes);
