#include "proto/base/copier.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "proto/base/clock.h"
#include "proto/base/quantity.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum {
    PIECE_BYTES = 128 << 10,
    SMALL_COPY_BYTES = 1 << 20,
    DEFAULT_THREADS_MAX = 8,
    THREADS_MAX = 64
};
enum { POLL_NS = 200 * 1000 };

struct copier {
    void (*on_copied)(void *context);
    void *context;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct copy *oldest; /* a list of the copies with pieces that no thread has taken */
    atomic_size_t copies_listed;
    bool ending;
    size_t threads_wanted, threads_started;
    pthread_t threads[];
};

/* On Intel's CPUs prefetching stops at the end of each page, and one stream of loads leaves it
 * waiting for memory. So this works on several pages at once, and prefetches the next ones. On
 * AMD's it takes one page at a time, because there a load waits for an earlier store that has the
 * same offset in another page. */
static void copy_past_cache(char *target, const char *source, size_t size) {
    size_t done = 0;
#ifdef __SSE2__
    enum { LINE = 64, PAGE = 4096 };
    size_t block = __builtin_cpu_is("amd") ? PAGE : 8 * PAGE;
    done = MIN(size, -(uintptr_t)target % LINE);
    memcpy(target, source, done);
    for (; size - done >= block; done += block) {
        for (size_t line = done; line < done + PAGE; line += LINE) {
            for (size_t at = line; at < done + block; at += PAGE) {
                const __m128i *from = (const __m128i *)(source + at);
                __m128i *to = (__m128i *)(target + at);
                _mm_prefetch(source + at + block, _MM_HINT_T1);
                __m128i a = _mm_loadu_si128(from), b = _mm_loadu_si128(from + 1);
                __m128i c = _mm_loadu_si128(from + 2), d = _mm_loadu_si128(from + 3);
                _mm_stream_si128(to, a);
                _mm_stream_si128(to + 1, b);
                _mm_stream_si128(to + 2, c);
                _mm_stream_si128(to + 3, d);
            }
        }
    }
    _mm_sfence();
#endif
    memcpy(target + done, source + done, size - done);
}

static size_t pieces_of(const struct copy *copy) {
    return copy->count * divide_up(copy->size, PIECE_BYTES);
}

/* Returns whether the copy is now done, after which its owner may free it at any time. */
static bool copy_piece(struct copy *copy, size_t piece) {
    size_t pieces_per_frame = divide_up(copy->size, PIECE_BYTES);
    size_t frame = piece / pieces_per_frame, offset = piece % pieces_per_frame * PIECE_BYTES;
    size_t size = MIN(PIECE_BYTES, copy->size - offset);
    char *target = copy->target + frame * copy->pitch + offset;
    const char *source = (const char *)copy->sources[frame] + offset;
    if (copy->bypasses_cache)
        copy_past_cache(target, source, size);
    else
        memcpy(target, source, size);
    return --copy->pieces_left == 0;
}

/* Where the list points to `copy`, or the list's end for NULL. Call with the lock held. */
static struct copy **find_link(struct copier *copier, const struct copy *copy) {
    struct copy **link = &copier->oldest;
    while (*link != copy)
        link = &(*link)->next;
    return link;
}

/* Call with the lock held. */
static size_t take_piece(struct copier *copier, struct copy *copy) {
    if (copy->pieces_taken + 1 == pieces_of(copy))
        *find_link(copier, copy) = copy->next;
    return copy->pieces_taken++;
}

/* Call with the lock held. It is released meanwhile. */
static void poll_for_copy(struct copier *copier) {
    size_t listed = copier->copies_listed;
    pthread_mutex_unlock(&copier->lock);
    for (uint64_t end_ns = clock_ns() + POLL_NS;
         copier->copies_listed == listed && clock_ns() < end_ns;)
        ;
    pthread_mutex_lock(&copier->lock);
}

/* A thread that wakes up wakes the others, so that starting a copy costs one system call. */
static void *copy_pieces(void *argument) {
    struct copier *copier = argument;
    pthread_mutex_lock(&copier->lock);
    for (bool slept = false, expects_more = false; !copier->ending;) {
        struct copy *copy = copier->oldest;
        if (!copy && expects_more) {
            poll_for_copy(copier);
            expects_more = false;
            continue;
        }
        if (!copy) {
            pthread_cond_wait(&copier->changed, &copier->lock);
            slept = true;
            continue;
        }
        size_t piece = take_piece(copier, copy);
        expects_more = copy->expects_more;
        pthread_mutex_unlock(&copier->lock);
        if (slept)
            pthread_cond_broadcast(&copier->changed);
        slept = false;
        if (copy_piece(copy, piece) && copier->on_copied)
            copier->on_copied(copier->context);
        pthread_mutex_lock(&copier->lock);
    }
    pthread_mutex_unlock(&copier->lock);
    return NULL;
}

/* The threads block all signals, because those are meant for the threads of the program. */
static void start_threads(struct copier *copier) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while (copier->threads_started < copier->threads_wanted &&
           !pthread_create(&copier->threads[copier->threads_started], NULL, copy_pieces, copier))
        copier->threads_started++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* False if there is no thread to take it. */
static bool hand_over(struct copier *copier, struct copy *copy) {
    pthread_mutex_lock(&copier->lock);
    if (copier->threads_started < copier->threads_wanted)
        start_threads(copier);
    bool has_threads = copier->threads_started;
    if (has_threads)
        *find_link(copier, NULL) = copy;
    pthread_mutex_unlock(&copier->lock);
    copier->copies_listed++;
    pthread_cond_signal(&copier->changed);
    return has_threads;
}

void copier_start(struct copier *copier, struct copy *copy) {
    copy->pieces_left = pieces_of(copy);
    bool is_large = copy->count * copy->size > SMALL_COPY_BYTES;
    copy->bypasses_cache &= is_large;
    if (is_large && hand_over(copier, copy))
        return;
    while (copy->pieces_taken < pieces_of(copy))
        copy_piece(copy, copy->pieces_taken++);
}

bool copy_is_done(const struct copy *copy) {
    return copy->pieces_left == 0;
}

/* At the end only the pieces that other threads are copying remain. They take less time than it
 * would take to sleep and be woken. */
void copier_run(struct copier *copier, struct copy *copy) {
    copier_start(copier, copy);
    for (bool has_piece = !copy_is_done(copy); has_piece;) {
        pthread_mutex_lock(&copier->lock);
        has_piece = copy->pieces_taken < pieces_of(copy);
        size_t piece = has_piece ? take_piece(copier, copy) : 0;
        pthread_mutex_unlock(&copier->lock);
        if (has_piece)
            copy_piece(copy, piece);
    }
    while (!copy_is_done(copy))
        sched_yield();
}

/* The number of threads */

static bool read_threads(int64_t *threads, struct error *error) {
    const char *text = getenv("RIMLIGHT_COPY_THREADS");
    if (!text || !*text || integer_parse(text, 1, THREADS_MAX, threads, error))
        return true;
    error_prefix(error, "RIMLIGHT_COPY_THREADS");
    return false;
}

bool copier_check_threads(struct error *error) {
    return read_threads(&(int64_t){0}, error);
}

size_t copier_default_threads(void) {
    cpu_set_t cores;
    int64_t threads = DEFAULT_THREADS_MAX;
    if (sched_getaffinity(0, sizeof cores, &cores) == 0) /* else there are more than a set holds */
        threads = MIN(MAX(CPU_COUNT(&cores) * 3 / 8, 1), DEFAULT_THREADS_MAX);
    read_threads(&threads, &(struct error){""});
    return (size_t)threads;
}

/* The process's own copier */

static struct copier *_Atomic shared;

/* A child of fork has none of the threads, and the lock may be taken. */
static void forget_shared(void) {
    shared = NULL;
}

static void watch_forks(void) {
    pthread_atfork(NULL, NULL, forget_shared);
}

struct copier *copier_shared(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (shared)
        return shared;
    pthread_once(&once, watch_forks);
    struct copier *fresh = copier_create(copier_default_threads() - 1, NULL, NULL), *none = NULL;
    if (!atomic_compare_exchange_strong(&shared, &none, fresh))
        copier_destroy(fresh);
    return shared;
}

void copier_copy(void *target, const void *source, size_t size) {
    static _Atomic uint64_t last_end_ns;
    if (size <= SMALL_COPY_BYTES) {
        memcpy(target, source, size);
        return;
    }
    struct copy copy = {&source,
                        1,
                        size,
                        target,
                        .bypasses_cache = true,
                        .expects_more = clock_ns() - last_end_ns < POLL_NS};
    copier_run(copier_shared(), &copy);
    last_end_ns = clock_ns();
}

/* Beginning and end */

struct copier *copier_create(size_t threads, void (*on_copied)(void *context), void *context) {
    struct copier *copier = must(calloc(1, sizeof *copier + threads * sizeof *copier->threads));
    copier->on_copied = on_copied;
    copier->context = context;
    copier->threads_wanted = threads;
    /* The lock is held very briefly, so a thread that finds it taken spins before it sleeps. */
    copier->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    pthread_cond_init(&copier->changed, NULL);
    return copier;
}

void copier_destroy(struct copier *copier) {
    pthread_mutex_lock(&copier->lock);
    copier->ending = true;
    pthread_mutex_unlock(&copier->lock);
    pthread_cond_broadcast(&copier->changed);
    for (size_t i = 0; i < copier->threads_started; i++)
        pthread_join(copier->threads[i], NULL);
    pthread_cond_destroy(&copier->changed);
    pthread_mutex_destroy(&copier->lock);
    free(copier);
}
