/* A small upload, kernel and download whose result nobody needs. After a pause of a few
 * milliseconds the driver's code has left the CPU's caches, and a small frame takes several times
 * as long. So a daemon that spins runs dummy jobs between frames. Only the loop's thread may call.
 */
#pragma once

#include "kernels/runtime/device_queue.h"

struct dummy_job;

/* It compiles and pins, so call it before the loop runs. The queue outlives the job. */
struct dummy_job *dummy_job_create(struct device_queue *queue, struct error *error);

/* Accepts NULL. */
void dummy_job_destroy(struct dummy_job *job);

/* Starts the job if the queue has been idle for long enough, and notices its end. `last_use_ns` is
 * when the last real job ended. */
void dummy_job_poll(struct dummy_job *job, uint64_t last_use_ns);
