/* Runs jobs on the device. It owns the programs, the pinned pools and the queues, and keeps slow
 * work (building, pinning, copying, waiting for the device) off the loop. Only the loop's thread
 * may call, and callbacks come on it, never from inside one of these calls. */
#pragma once

#include <uv.h>

#include "daemon/engine/job.h"
#include "daemon/engine/pinned_memory.h"
#include "daemon/loop/poller.h"
#include "kernels/runtime/device.h"

enum { QUEUES_MAX = 8 };

struct engine;

struct engine_settings {
    int queues;            /* 0 for the number that suits the device */
    size_t memory;         /* for all pools together */
    bool profiles;         /* jobs get their timeline */
    struct poller *poller; /* of the same loop; it outlives the engine */
};

struct engine_callbacks {
    void *context;
    /* Something changed, so a job that was told SUBMIT_LATER may now start. This also follows the
     * on_done of the jobs that end together. */
    void (*on_ready)(void *context);
    /* The device failed in the middle of a job. No job will end any more: log it and exit. */
    void (*on_failure)(void *context, const struct error *error);
    /* The device memory that the state of all kept instances takes. It may come at any time. */
    size_t (*state_bytes)(void *context);
    /* One line for the log: a program was built, a pool was pinned. */
    void (*on_notice)(void *context, const char *text);
};

struct engine_usage {
    int queues;
    size_t jobs, jobs_max;
    uint64_t programs_built, jobs_done;
    uint64_t busy_ns;      /* with at least one job enqueued */
    uint64_t builds_ended; /* of chains, whether they succeeded or not */
};

enum submission {
    SUBMIT_STARTED, /* the job and its pixels are the engine's until on_done */
    SUBMIT_LATER,   /* nothing was taken: try again after on_ready */
    SUBMIT_REFUSED, /* every output with a chain has an error */
};

/* The device outlives the engine. */
struct engine *engine_create(uv_loop_t *loop, struct device *device,
                             const struct engine_settings *settings,
                             const struct engine_callbacks *callbacks, struct error *error);

/* Call with no job running and every slot released. No callback follows. The memory goes once the
 * loop has run on until it is empty; destroy the device after that. */
void engine_destroy(struct engine *engine);

/* False while engine_submit is sure to say SUBMIT_LATER. */
bool engine_has_capacity(const struct engine *engine);

enum submission engine_submit(struct engine *engine, struct job *job);

/* Runs engine_submit's own check on a job that has only its geometry and outputs, and starts
 * nothing but the builds. `is_pinned` says that its frames would come in a slot. */
enum submission engine_try(struct engine *engine, struct job *job, bool is_pinned);

/* Releases the programs of a chain that will get no more jobs. Jobs under way still finish. */
void engine_forget(struct engine *engine, const struct chain *chain);

/* It belongs to the engine. */
struct pinned_memory *engine_pinned_memory(const struct engine *engine);

struct engine_usage engine_usage(const struct engine *engine);
