/* A job: one upload, and then the kernels and a download for each output. It holds one frame, or a
 * batch of small frames of one geometry, which would otherwise be limited by the launches. */
#pragma once

#include "daemon/engine/slot.h"
#include "kernels/runtime/instance_run.h"

enum output_state {
    OUTPUT_NOTHING, /* it has no chain, because nobody asked for its results */
    OUTPUT_VALUE,   /* `run` has a result for each frame that no average absorbs */
    OUTPUT_ERROR,   /* it gives none, and `error` says why */
};

struct job_output {
    /* Set by the caller. */
    struct chain *chain;    /* or NULL */
    struct instance **kept; /* the stream's instance for this output, or NULL before its first job;
                               the engine replaces it if it is for another chain or geometry */
    bool is_optional;       /* if the job fails with this output, it is tried again without it */

    /* Set by the engine, and released by job_clear. */
    enum output_state state;
    struct instance *instance; /* NULL if the chain cannot take such frames */
    struct slot *slot;
    struct instance_run run; /* once the job has been enqueued; its results are in the slot */
    struct error error;
};

/* For a job of one output. */
struct timeline {
    struct span upload, kernels, download;
};

struct job_frame {
    const void *pixels;        /* read until the job is done */
    const struct slot *source; /* or a pinned slot that holds them until the job is done */
};

/* The caller owns the job and its outputs. */
struct job {
    struct geometry geometry;
    struct job_output *outputs;
    size_t output_count;
    size_t count; /* the frames on offer; once it has started, those that were taken */
    struct job_frame frames[BATCH_MAX];

    /* Called on the loop's thread. */
    void (*on_done)(struct job *job);
    void *context;
    const void *stream; /* the jobs of one stream run and end in the order in which they started */

    /* For a trial whose instances no stream keeps, else NULL: how much more state it needs so far,
     * which is negative if it frees more. */
    int64_t *tried_state_bytes;

    /* Set by the engine. */
    bool is_polled_alone;     /* it went straight onto an idle device, and the loop polls for it */
    struct timeline timeline; /* if the engine profiles */
};

/* Call it once the job is done, or did not start. */
void job_clear(struct job *job);

/* The bytes of one frame's results. */
size_t job_results_bytes(const struct job *job);

/* Gives the error to every output that would have had a value. */
void job_fail(struct job *job, const struct error *error);

/* After a failure in the middle of the job: makes its outputs forget all earlier frames. */
void job_reset_state(const struct job *job);

/* Fails the optional outputs, and returns whether the job is worth trying again without them. */
bool job_drop_optional_outputs(struct job *job, const struct error *error);
