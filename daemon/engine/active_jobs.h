/* The jobs that have started. Each is copied into pinned memory if it is not there yet, enqueued,
 * waited for, and ended. A job waits only for the earlier jobs of its own stream. Only the loop's
 * thread may call. */
#pragma once

#include "daemon/engine/engine.h"
#include "daemon/engine/job_commands.h"

struct active_jobs;

/* `settings->queues` is not 0. It uses the callbacks on_ready and on_failure. */
struct active_jobs *active_jobs_create(uv_loop_t *loop, const struct device *device,
                                       const struct engine_settings *settings,
                                       const struct engine_callbacks *callbacks,
                                       struct error *error);

/* Call it with no job active. The memory is freed when the loop has run until it is empty. */
void active_jobs_destroy(struct active_jobs *jobs);

bool active_jobs_have_capacity(const struct active_jobs *jobs);
bool active_jobs_have_stream(const struct active_jobs *jobs, const void *stream);

/* There must be capacity, and each output with a value has its slot. Takes over the input's. */
void active_jobs_start(struct active_jobs *jobs, struct job *job, const struct job_input *input);

/* Releases the queues' buffers on the device. Later jobs make those that they need again. */
void active_jobs_shrink(struct active_jobs *jobs);

/* All but the counts of builds and programs. */
struct engine_usage active_jobs_usage(const struct active_jobs *jobs);
