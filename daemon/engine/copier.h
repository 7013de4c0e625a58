/* Threads that copy a job's frames into its slot, each taking a piece. One core copies a tenth of
 * what the link carries, and the loop would serve nobody meanwhile. Only the loop's thread may
 * call. */
#pragma once

#include <stdatomic.h>
#include <uv.h>

#include "daemon/engine/job.h"

struct copier;

/* The caller fills in the first three, and keeps it and the frames until it is done. */
struct copy {
    const struct job *job;
    char *target;
    size_t pitch;

    struct copy *next;
    size_t taken;       /* pieces */
    atomic_size_t left; /* pieces */
};

/* `on_copied` follows the end of a copy that copier_start left unfinished. */
struct copier *copier_create(uv_loop_t *loop, void (*on_copied)(void *context), void *context);

/* Call with every copy done. The memory goes when the loop runs. */
void copier_destroy(struct copier *copier);

/* A small copy is made at once. */
void copier_start(struct copier *copier, struct copy *copy);

/* So is one that was never started. */
bool copy_is_done(const struct copy *copy);
