#include "client/web/sampler.h"

#include <pthread.h>
#include <stdlib.h>

#include "proto/base/clock.h"

enum {
    SAMPLERS_MAX = 8,
    KEPT_MAX = 4,
    WAIT_S = 1,
    LINGER_S = 2,
    READ_MS = 200,
    CONNECT_MS = 700, /* shorter than WAIT_S, so that a request can report the failure */
    CATCH_UP_READS_MAX = 32,
};

static const double STALE_S = 0.3;

struct sampler {
    struct sampler_table *samplers;
    struct topic topic;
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

struct result_pair {
    rim_subscriber *subscribers[SIDES];
    const rim_result *results[SIDES];
};

static bool subscribe(const struct sampler *sampler, struct result_pair *pair,
                      struct error *error) {
    struct topic topics[SIDES] = {{sampler->topic.stream, {"raw"}}, sampler->topic};
    rim_error cause;
    for (enum side side = 0; side < SIDES; side++)
        if (rim_subscriber_open(sampler->samplers->at, topic_text(&topics[side]).text, RIM_SAMPLED,
                                CONNECT_MS, &pair->subscribers[side], &cause))
            return FAIL(error, "%s", cause.text);
    return true;
}

static void release(struct result_pair *pair, enum side side) {
    rim_subscriber_release(pair->subscribers[side], pair->results[side]);
    pair->results[side] = NULL;
}

static bool read_side(struct result_pair *pair, enum side side, int timeout_ms,
                      struct error *error) {
    rim_error cause;
    release(pair, side);
    rim_code code =
        rim_subscriber_read(pair->subscribers[side], timeout_ms, &pair->results[side], &cause);
    return !code || code == RIM_TIMEOUT || FAIL(error, "%s", cause.text);
}

/* Returns the side that has the older frame, or SIDES if both have the same frame. */
static enum side side_behind(const struct result_pair *pair) {
    const rim_result *raw = pair->results[SIDE_RAW], *result = pair->results[SIDE_RESULT];
    if (!raw || !result)
        return raw ? SIDE_RESULT : SIDE_RAW;
    return raw->received_ns == result->received_ns  ? SIDES
           : raw->received_ns < result->received_ns ? SIDE_RAW
                                                    : SIDE_RESULT;
}

/* Reads both sides of one frame. A side stays empty if it does not reach that frame, for example
 * because the chain cannot process it. */
static bool read_pair(struct result_pair *pair, struct error *error) {
    if (!read_side(pair, SIDE_RAW, READ_MS, error) || !read_side(pair, SIDE_RESULT, 0, error))
        return false;
    bool has_result = pair->results[SIDE_RAW] || pair->results[SIDE_RESULT];
    for (int reads = 0; has_result && side_behind(pair) != SIDES && reads < CATCH_UP_READS_MAX;
         reads++) {
        enum side side = side_behind(pair);
        if (!read_side(pair, side, READ_MS, error))
            return false;
        has_result = pair->results[side];
    }
    if (side_behind(pair) != SIDES)
        release(pair, side_behind(pair));
    return true;
}

/* `*snapshot` stays NULL if no frame came. */
static bool take_snapshot(struct result_pair *pair, struct snapshot **snapshot,
                          struct error *error) {
    bool ok = read_pair(pair, error);
    if (ok && (pair->results[SIDE_RAW] || pair->results[SIDE_RESULT]))
        ok = (*snapshot = snapshot_create(pair->results, error));
    for (enum side side = 0; side < SIDES; side++)
        release(pair, side);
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
    struct result_pair pair = {0};
    struct error failure = {""};
    bool ok = subscribe(sampler, &pair, &failure);
    pthread_mutex_lock(&samplers->lock);
    while (ok && is_wanted(sampler)) {
        struct snapshot *snapshot = NULL;
        pthread_mutex_unlock(&samplers->lock);
        ok = take_snapshot(&pair, &snapshot, &failure);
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
    for (enum side side = 0; side < SIDES; side++)
        rim_subscriber_close(pair.subscribers[side]);
    return NULL;
}

/* The requests' threads */

static struct sampler *find_sampler(struct sampler_table *samplers, const struct topic *topic,
                                    struct error *error) {
    struct sampler *unused = NULL;
    for (struct sampler *sampler = samplers->items; sampler < samplers->items + SAMPLERS_MAX;
         sampler++) {
        if (sampler->running && topic_equal(&sampler->topic, topic))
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
    *unused = (struct sampler){samplers, *topic, .running = true, .last = unused->last};
    return must(pthread_create(&unused->thread, NULL, run_sampler, unused) ? NULL : unused);
}

static bool has_new_snapshot(const struct sampler *sampler, uint64_t seen) {
    return sampler->newest && sampler->newest->number != seen &&
           clock_seconds() < sampler->confirmed + STALE_S;
}

bool sampler_table_wait(struct sampler_table *samplers, const struct topic *topic, uint64_t seen,
                        struct snapshot **snapshot, struct error *error) {
    pthread_mutex_lock(&samplers->lock);
    struct sampler *sampler = find_sampler(samplers, topic, error);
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
