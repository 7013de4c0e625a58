/* Sends a source's frames to the daemon, and starts the source again when it returns or loops.
 * Only the main thread may call. */
#pragma once

#include <rimlight.h>

#include "client/video/operand.h"

/* Returns when the source has ended, a limit is reached or the user interrupts, and the daemon has
 * acknowledged every frame. It prints a summary, and fails if a frame was lost. */
enum exit_status sender_run(rim_producer *producer, const struct video_operand *operand,
                            const struct arguments *arguments, struct error *error);
