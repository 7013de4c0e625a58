/* A set of threads for one kind of slow work. Each kind has its own set, so that a frame's
 * decompression never waits behind a compiler, as it would in libuv's single pool. Only the loop's
 * thread may call. */
#pragma once

#include <uv.h>

#include "proto/base/base.h"

struct workers;

/* The caller fills in the first group, and keeps the task until `on_done` is called. */
struct task {
    void (*run)(void *context);     /* on one of the threads */
    void (*on_done)(void *context); /* afterwards, on the loop's thread */
    void *context;
    /* Whom the work is for, such as a stream, or NULL. Owners take turns, so that one with many
     * tasks does not keep the others waiting. The tasks of one owner start in order. */
    const void *owner;

    struct task *next, *next_owner, *last;
};

/* Threads are started when they are needed, up to `threads_max`. `name` is a constant of at most 15
 * characters, which `top -H` shows. */
struct workers *workers_create(uv_loop_t *loop, const char *name, size_t threads_max);

/* Tasks that were submitted still finish, and keep the loop running until they have. */
void workers_destroy(struct workers *workers);

void workers_submit(struct workers *workers, struct task *task);
