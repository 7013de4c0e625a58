/* Copies large frames on several threads, each of which takes a piece at a time. One core copies
 * only a fraction of what a GPU's link carries. Any thread may call. */
#pragma once

#include <stdatomic.h>

#include "proto/base/base.h"

struct copier;

/* The caller fills in the first group and leaves the rest zero. It keeps the struct, the list of
 * sources and the frames until the copy is done. */
struct copy {
    const void *const *sources;
    size_t count, size; /* `count` frames of `size` bytes each */
    char *target;
    size_t pitch; /* bytes from one frame to the next in the target */
    /* Make a large copy with streaming stores, which bypass the CPU's cache. That helps if a GPU
     * reads the target at once. */
    bool bypasses_cache;
    /* The next copy is expected at once. The threads then poll for it for a moment, because waking
     * them takes about as long as copying a frame. */
    bool expects_more;

    struct copy *next;
    size_t pieces_taken;
    atomic_size_t pieces_left;
};

/* Fails if the variable RIMLIGHT_COPY_THREADS is set to something other than a number of threads.
 */
bool copier_check_threads(struct error *error);

/* That number. Without it, three for every eight cores that the process may use, and at most 8, so
 * that a producer and a subscriber that both copy leave cores for the daemon. */
size_t copier_default_threads(void);

/* The threads start with the first large copy. One of them calls `on_copied`, which may be NULL,
 * after each copy that it finishes. */
struct copier *copier_create(size_t threads, void (*on_copied)(void *context), void *context);

/* Call it when every copy is done. */
void copier_destroy(struct copier *copier);

/* Hands the copy to the threads. A small copy, or any copy if no thread can be started, is made at
 * once and without a call of `on_copied`. */
void copier_start(struct copier *copier, struct copy *copy);

/* A copy that was never started is done too. */
bool copy_is_done(const struct copy *copy);

/* Makes the copy, on the calling thread and the copier's threads together. */
void copier_run(struct copier *copier, struct copy *copy);

/* A copier for copier_run, which lasts as long as the process. With the caller's thread, it has the
 * default number. */
struct copier *copier_shared(void);

/* Like memcpy, but a large copy uses that copier and streaming stores. */
void copier_copy(void *target, const void *source, size_t size);
