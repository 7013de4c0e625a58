/* Writes the results of `rimlight run`, either to one file or to a folder that gets one file for
 * each input. A file gets its name only when it is complete. Only the main thread may call. */
#pragma once

#include "client/cli/source.h"
#include "client/common/command.h"

struct run_output;

/* Returns whether `path` means a folder: it ends in a slash, or is a folder that exists. */
bool run_output_is_folder(const char *path);

/* Keeps both pointers. Call this before other threads start. Destroy `*output` afterwards, even
 * after a failure. */
enum exit_status run_output_create(const char *path, const struct listing *inputs, bool force,
                                   struct run_output **output, struct error *error);

/* Removes the file that is not yet complete. */
void run_output_destroy(struct run_output *output);

/* Writes the result of a frame from `origin`. Results must come in the order of the inputs. */
enum exit_status run_output_write(struct run_output *output, const struct frame_origin *origin,
                                  const rim_result *result, struct error *error);

/* Completes the last file, and tells the user what was written. Fails if there was no result. */
bool run_output_finish(struct run_output *output, struct error *error);
