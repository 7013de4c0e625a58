/* Runs frames on a device and gives their results back in order. Frames alternate between two
 * queues, so that one frame's transfers overlap another's kernels. One thread at a time may call.
 */
#pragma once

#include "client/engine/include/rimlight-engine.h"
#include "client/engine/process.h"
#include "kernels/runtime/instance_run.h"

struct runner;

struct runner *runner_create(const struct shared_device *shared, struct error *error);

/* Call it with no frame pending. */
void runner_destroy(struct runner *runner);

/* How many frames have been started and not finished: at most RIM_CHAIN_PENDING_MAX. */
size_t runner_pending(const struct runner *runner);

/* Copies the pixels and starts the frame. The runner takes its own reference to the instance. */
bool runner_start(struct runner *runner, struct instance *instance, uint64_t number,
                  const void *pixels, size_t size, struct error *error);

/* Waits for the oldest frame. Returns the buffer that holds its result, which the caller releases,
 * or NULL if the device failed. */
struct pooled_buffer *runner_finish(struct runner *runner, struct frame_result *result,
                                    struct error *error);
