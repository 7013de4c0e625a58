/* Changes to a running daemon, one after the other. Each is prepared off the loop while the old
 * chains run on, tried against the live streams, and swapped in while the ring is empty. Only the
 * loop's thread may call. */
#pragma once

#include "daemon/control/calibration.h"
#include "daemon/engine/engine.h"
#include "daemon/net/network.h"
#include "daemon/settings/settings.h"
#include "daemon/streams/stream_table.h"

struct changes;

/* All of it outlives the changes. */
struct changes_context {
    uv_loop_t *loop;
    struct settings *settings;
    struct engine *engine;
    struct network *network;
    struct stream_table *stream_table;
    void *context;
    void (*on_prepared)(void *context); /* straight from the loop: changes_advance has work */
};

struct changes *changes_create(const struct changes_context *context);

/* Once none is left. */
void changes_destroy(struct changes *changes);

/* These answer the client of that number. `text` is a chain, or STAGE.OPTION=VALUE pairs. */
void changes_set(struct changes *changes, uint64_t client, const struct name *output,
                 const char *text);

/* Takes the complete calibration, saves it, and gives it to the chains that name it. */
void changes_calibrate(struct changes *changes, struct calibrator *calibrator);

/* Reads the settings again, logs how that went, and then calls `on_done`. */
void changes_reload(struct changes *changes, void (*on_done)(void));

/* Does what can be done now. Returns whether frames must wait, so that the ring empties. */
bool changes_advance(struct changes *changes);

bool changes_are_done(const struct changes *changes);
