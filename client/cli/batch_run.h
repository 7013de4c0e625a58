/* Frames through a private daemon and back. Only the main thread may call. */
#pragma once

#include "client/cli/frame_sender.h"
#include "client/common/command.h"

struct batch_run;

/* Called for each result in order, on the main thread. Returning false ends the trip. */
typedef bool result_handler(const rim_result *result, void *user, struct error *error);

/* Starts a daemon with --chain and --device, and connects to it. Keeps `source`, which another
 * thread uses during batch_run_execute. Destroy `*trip` afterwards, whatever this returns. */
enum exit_status batch_run_open(const struct arguments *arguments, struct source *source,
                                struct batch_run **batch, struct error *error);
void batch_run_destroy(struct batch_run *batch);

/* Returns once each frame that was sent is handled or lost. An interrupt is a failure. May be
 * called again after a success. */
bool batch_run_execute(struct batch_run *batch, const struct send_options *options,
                       result_handler *handler, void *user, struct error *error);

const struct frame_sender *batch_run_sender(const struct batch_run *batch);
const char *batch_run_address(const struct batch_run *batch);
