/* One trip through the device: one upload, and a chain and a download for each output. It is for
 * one frame, or for several small ones of one geometry, which are bound by launches otherwise. */
#pragma once

#include "daemon/engine/slot.h"
#include "kernels/graph/chain.h"
#include "kernels/graph/launch.h"
#include "kernels/runtime/span.h"
#include "proto/wire/header.h"

struct job_output {
    const struct chain *chain; /* set by the caller; see engine_forget */

    /* Set by the engine. With a slot, which is then the caller's, the results are in it, `pitch`
     * bytes apart; without one this output failed, for the reason in `error`. */
    struct slot *slot;
    size_t pitch;
    struct geometry geometry;
    struct error error;

    /* The engine's own. */
    struct program *program;
    struct annotations annotations;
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
    /* The engine then leaves out the last output rather than fail the others. It lowers
     * `output_count`, and that output keeps its error. */
    bool has_spare;
    struct timeline timeline; /* set by an engine that profiles */
};

/* What the chain says of a frame's result, once the job is done and while the slot is held. */
struct annotations job_annotations(const struct job_output *output, size_t frame);

/* After engine_try: whether the output's chain can take such frames. If not, it has its error. */
bool job_chain_fits(const struct job_output *output);
