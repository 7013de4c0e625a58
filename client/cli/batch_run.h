/* Sends frames to a private daemon and receives their results, for `rimlight demo`. Only the main
 * thread may call. */
#pragma once

#include "client/cli/frame_sender.h"
#include "client/common/command.h"

struct batch_run;

/* Is called for each result in order, on the main thread. If it returns false, the run stops. */
typedef bool result_handler(const rim_result *result, void *user, struct error *error);

/* Starts a daemon with --chain, --device, --stages and --state, and connects to it. Keeps `source`,
 * which another thread uses during batch_run_execute. Destroy `*batch` afterwards, even after a
 * failure. */
enum exit_status batch_run_open(const struct arguments *arguments, struct source *source,
                                struct batch_run **batch, struct error *error);
void batch_run_destroy(struct batch_run *batch);

/* Returns when every frame that was sent has been handled or lost. An interrupt counts as a
 * failure. After a success, this may be called again. */
bool batch_run_execute(struct batch_run *batch, const struct send_options *options,
                       result_handler *handler, void *user, struct error *error);

const struct outcome_counts *batch_run_counts(const struct batch_run *batch);
const char *batch_run_address(const struct batch_run *batch);
