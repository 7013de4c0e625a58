#include "daemon/engine/copier.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "proto/base/quantity.h"

enum { PIECE_BYTES = 512 << 10, THREADS_MAX = 8 };

struct copier {
    uv_async_t wake;
    void (*on_copied)(void *context);
    void *context;
    uv_thread_t threads[THREADS_MAX];
    size_t thread_count;

    uv_mutex_t lock;
    uv_cond_t changed;
    struct copy *oldest, **end; /* those with pieces that no thread has taken */
    bool ending;
};

static size_t pieces_a_frame(const struct job *job) {
    return divide_up(geometry_bytes(&job->geometry), PIECE_BYTES);
}

static void copy_piece(const struct copy *copy, size_t piece) {
    const struct job *job = copy->job;
    size_t frame = piece / pieces_a_frame(job), offset = piece % pieces_a_frame(job) * PIECE_BYTES;
    memcpy(copy->target + frame * copy->pitch + offset,
           (const char *)job->frames[frame].pixels + offset,
           MIN(PIECE_BYTES, geometry_bytes(&job->geometry) - offset));
}

/* NULL at the end. Each thread wakes the next, which spares the loop all but one system call. */
static struct copy *take_piece(struct copier *copier, size_t *piece) {
    uv_mutex_lock(&copier->lock);
    while (!copier->oldest && !copier->ending)
        uv_cond_wait(&copier->changed, &copier->lock);
    struct copy *copy = copier->oldest;
    if (copy) {
        *piece = copy->taken++;
        if (copy->taken == copy->job->count * pieces_a_frame(copy->job))
            copier->oldest = copy->next;
    }
    bool more = copier->oldest;
    if (!more)
        copier->end = &copier->oldest;
    uv_mutex_unlock(&copier->lock);
    if (more)
        uv_cond_signal(&copier->changed);
    return copy;
}

static void copy_pieces(void *argument) {
    struct copier *copier = argument;
    size_t piece = 0;
    for (struct copy *copy = NULL; (copy = take_piece(copier, &piece));) {
        copy_piece(copy, piece);
        if (--copy->left == 0)
            uv_async_send(&copier->wake);
    }
}

static void tell(uv_async_t *wake) {
    const struct copier *copier = wake->data;
    copier->on_copied(copier->context);
}

void copier_start(struct copier *copier, struct copy *copy) {
    const struct job *job = copy->job;
    size_t pieces = job->count * pieces_a_frame(job);
    if (job->count * geometry_bytes(&job->geometry) <= 2 * (size_t)PIECE_BYTES) {
        for (size_t piece = 0; piece < pieces; piece++)
            copy_piece(copy, piece);
        return;
    }
    copy->left = pieces;
    uv_mutex_lock(&copier->lock);
    *copier->end = copy;
    copier->end = &copy->next;
    uv_mutex_unlock(&copier->lock);
    uv_cond_signal(&copier->changed);
}

bool copy_is_done(const struct copy *copy) {
    return copy->left == 0;
}

struct copier *copier_create(uv_loop_t *loop, void (*on_copied)(void *context), void *context) {
    struct copier *copier = must(malloc(sizeof *copier));
    *copier = (struct copier){
        .wake.data = copier,
        .on_copied = on_copied,
        .context = context,
        .thread_count = MIN(uv_available_parallelism(), THREADS_MAX),
        .end = &copier->oldest,
    };
    bool started = uv_async_init(loop, &copier->wake, tell) == 0 &&
                   uv_mutex_init(&copier->lock) == 0 && uv_cond_init(&copier->changed) == 0;
    for (size_t i = 0; started && i < copier->thread_count; i++)
        started = uv_thread_create(&copier->threads[i], copy_pieces, copier) == 0;
    return must(started ? copier : NULL);
}

static void free_copier(uv_handle_t *wake) {
    free(wake->data);
}

void copier_destroy(struct copier *copier) {
    uv_mutex_lock(&copier->lock);
    copier->ending = true;
    uv_mutex_unlock(&copier->lock);
    uv_cond_broadcast(&copier->changed);
    for (size_t i = 0; i < copier->thread_count; i++)
        uv_thread_join(&copier->threads[i]);
    uv_cond_destroy(&copier->changed);
    uv_mutex_destroy(&copier->lock);
    uv_close((uv_handle_t *)&copier->wake, free_copier);
}
