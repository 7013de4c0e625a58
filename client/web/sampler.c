#include "client/web/sampler.h"

#include <pthread.h>
#include <stdlib.h>

#include "proto/base/clock.h"

enum {
    SAMPLERS_MAX = 8,
    KEPT_MAX = 4,
    WAIT_S = 1,
    LINGER_S = 2,
};

static const double STALE_S = 0.3;

struct sampler {
    struct sampler_table *samplers;
    struct selection selection;
    pthread_t thread;
    bool running;
    size_t waiting;
    double asked; /* the time of the last request */
    struct snapshot *newest;
    double confirmed;      /* when `newest` was last known to be the newest */
    struct snapshot *last; /* from the previous sampler in this slot; a page may still show it */
    struct error failure;  /* why the thread exited */
};

/* The lock guards all fields, and those of the samplers. */
struct sampler_table {
    const char *at;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool stopping;
    struct sampler items[SAMPLERS_MAX];
    struct snapshot *kept[KEPT_MAX];
    size_t kept_count;
};

/* Returns false if the deadline has passed. */
static bool wait_until(struct sampler_table *samplers, double seconds) {
    struct timespec at = {(time_t)seconds, (long)(1e9 * (seconds - (double)(time_t)seconds))};
    return pthread_cond_clockwait(&samplers->changed, &samplers->lock, CLOCK_MONOTONIC, &at) == 0;
}

/* The sampler's thread */

/* `*snapshot` stays NULL if no frame came. */
static bool take_snapshot(struct frame_reader *reader, struct snapshot **snapshot,
                          struct error *error) {
    const rim_result *results[SELECTED_MAX];
    bool ok = frame_reader_read(reader, results, error);
    if (ok && (results[SIDE_RAW] || results[SIDE_RESULT]))
        ok = (*snapshot = snapshot_create(results, error));
    frame_reader_release(reader);
    return ok;
}

static bool is_wanted(struct sampler *sampler) {
    struct sampler_table *samplers = sampler->samplers;
    while (!samplers->stopping && !sampler->waiting && clock_seconds() < sampler->asked + LINGER_S)
        wait_until(samplers, sampler->asked + LINGER_S);
    return !samplers->stopping && sampler->waiting;
}

static void *run_sampler(void *argument) {
    struct sampler *sampler = argument;
    struct sampler_table *samplers = sampler->samplers;
    struct frame_reader reader = {0};
    struct error failure = {""};
    bool ok = frame_reader_open(&reader, samplers->at, &sampler->selection, &failure);
    pthread_mutex_lock(&samplers->lock);
    while (ok && is_wanted(sampler)) {
        struct snapshot *snapshot = NULL;
        pthread_mutex_unlock(&samplers->lock);
        ok = take_snapshot(&reader, &snapshot, &failure);
        pthread_mutex_lock(&samplers->lock);
        if (snapshot) {
            snapshot_unref(sampler->newest);
            sampler->newest = snapshot;
        }
        sampler->confirmed = clock_seconds();
        pthread_cond_broadcast(&samplers->changed);
    }
    if (sampler->newest) {
        snapshot_unref(sampler->last);
        sampler->last = sampler->newest;
    }
    sampler->newest = NULL;
    sampler->failure = failure;
    sampler->running = false;
    pthread_cond_broadcast(&samplers->changed);
    pthread_mutex_unlock(&samplers->lock);
    frame_reader_close(&reader);
    return NULL;
}

/* The requests' threads */

static struct sampler *find_sampler(struct sampler_table *samplers,
                                    const struct selection *selection, struct error *error) {
    struct sampler *unused = NULL;
    for (struct sampler *sampler = samplers->items; sampler < samplers->items + SAMPLERS_MAX;
         sampler++) {
        if (sampler->running && selection_equal(&sampler->selection, selection))
            return sampler;
        unused = !unused && !sampler->running && !sampler->waiting ? sampler : unused;
    }
    if (!unused) {
        error_set(error, "the limit of %d topics in the live view is reached; close a page",
                  SAMPLERS_MAX);
        return NULL;
    }
    if (unused->samplers)
        pthread_join(unused->thread, NULL);
    *unused = (struct sampler){samplers, *selection, .running = true, .last = unused->last};
    return must(pthread_create(&unused->thread, NULL, run_sampler, unused) ? NULL : unused);
}

static bool has_new_snapshot(const struct sampler *sampler, uint64_t seen) {
    return sampler->newest && sampler->newest->number != seen &&
           clock_seconds() < sampler->confirmed + STALE_S;
}

bool sampler_table_wait(struct sampler_table *samplers, const struct selection *selection,
                        uint64_t seen, struct snapshot **snapshot, struct error *error) {
    pthread_mutex_lock(&samplers->lock);
    struct sampler *sampler = find_sampler(samplers, selection, error);
    *snapshot = NULL;
    if (sampler) {
        double deadline = clock_seconds() + WAIT_S;
        sampler->waiting++;
        pthread_cond_broadcast(&samplers->changed);
        while (sampler->running && !has_new_snapshot(sampler, seen) &&
               wait_until(samplers, deadline))
            continue;
        sampler->waiting--;
        sampler->asked = clock_seconds();
        *snapshot = has_new_snapshot(sampler, seen) ? snapshot_ref(sampler->newest) : NULL;
        *error = sampler->failure;
    }
    bool ok = sampler && sampler->running;
    pthread_mutex_unlock(&samplers->lock);
    return ok;
}

void sampler_table_keep(struct sampler_table *samplers, struct snapshot *snapshot) {
    pthread_mutex_lock(&samplers->lock);
    struct snapshot **place = &samplers->kept[samplers->kept_count++ % KEPT_MAX];
    snapshot_unref(*place);
    *place = snapshot_ref(snapshot);
    pthread_mutex_unlock(&samplers->lock);
}

static struct snapshot *match_number(struct snapshot *found, struct snapshot *candidate,
                                     uint64_t number) {
    return candidate && candidate->number == number ? candidate : found;
}

struct snapshot *sampler_table_find(struct sampler_table *samplers, uint64_t number) {
    struct snapshot *snapshot = NULL;
    pthread_mutex_lock(&samplers->lock);
    for (size_t i = 0; i < KEPT_MAX; i++)
        snapshot = match_number(snapshot, samplers->kept[i], number);
    for (size_t i = 0; i < SAMPLERS_MAX; i++)
        snapshot = match_number(match_number(snapshot, samplers->items[i].newest, number),
                                samplers->items[i].last, number);
    snapshot_ref(snapshot);
    pthread_mutex_unlock(&samplers->lock);
    return snapshot;
}

struct sampler_table *sampler_table_create(const char *at) {
    struct sampler_table *samplers = must(malloc(sizeof *samplers));
    *samplers = (struct sampler_table){at, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    return samplers;
}

void sampler_table_destroy(struct sampler_table *samplers) {
    if (!samplers)
        return;
    pthread_mutex_lock(&samplers->lock);
    samplers->stopping = true;
    pthread_cond_broadcast(&samplers->changed);
    pthread_mutex_unlock(&samplers->lock);
    for (size_t i = 0; i < SAMPLERS_MAX && samplers->items[i].samplers; i++) {
        pthread_join(samplers->items[i].thread, NULL);
        snapshot_unref(samplers->items[i].last);
    }
    for (size_t i = 0; i < KEPT_MAX; i++)
        snapshot_unref(samplers->kept[i]);
    free(samplers);
}
