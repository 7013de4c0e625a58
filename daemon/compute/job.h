/* One frame's trip through the device: one upload, and a chain and a download for each output. */
#pragma once

#include "daemon/compute/slot.h"
#include "daemon/compute/span.h"
#include "kernels/chain.h"
#include "proto/header.h"

struct job_output {
    const struct chain *chain; /* set by the caller; see engine_forget */

    /* Set by the engine. With a slot, which is then the caller's, the result is in it; without
     * one this output failed, for the reason in `error`. */
    struct slot *slot;
    struct geometry geometry;
    struct notes notes;
    struct error error;

    struct program *program; /* the engine's own */
};

/* For a job of one output. */
struct timeline {
    struct span upload, kernels, download;
};

/* The caller owns the job and its outputs. */
struct job {
    struct geometry geometry;
    const void *pixels;        /* read only during engine_submit */
    const struct slot *source; /* or a pinned slot that holds them until the job is done */
    struct job_output *outputs;
    size_t output_count;
    struct timeline timeline; /* set by an engine that profiles */
};
