#include "client/web/watch.h"

#include <pthread.h>
#include <stdlib.h>

#include "proto/base/clock.h"

enum {
    WATCHES_MAX = 8,
    KEPT_MAX = 4,
    LOOK_S = 1,
    LINGER_S = 2,
    READ_MS = 200,
    CONNECT_MS = 700, /* within a look, which can then tell the cause */
    CHASES_MAX = 32,
};

static const double STALE_S = 0.3;

struct watch {
    struct watches *watches;
    struct topic topic;
    pthread_t thread;
    bool running;
    size_t waiting;
    double asked; /* when, last */
    struct snapshot *newest;
    double confirmed;      /* when that was last known to be so */
    struct snapshot *last; /* of the watch that ended here, which a page may still show */
    struct error failure;  /* why it ended */
};

/* All under the lock. */
struct watches {
    const char *at;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool ending;
    struct watch items[WATCHES_MAX];
    struct snapshot *kept[KEPT_MAX];
    size_t keepings;
};

/* False once the time has come. */
static bool wait_until(struct watches *watches, double seconds) {
    struct timespec at = {(time_t)seconds, (long)(1e9 * (seconds - (double)(time_t)seconds))};
    return pthread_cond_clockwait(&watches->changed, &watches->lock, CLOCK_MONOTONIC, &at) == 0;
}

/* A watch's thread */

struct pair {
    rim_subscriber *subscribers[SIDES];
    const rim_result *results[SIDES];
};

static bool subscribe(const struct watch *watch, struct pair *pair, struct error *error) {
    struct topic topics[SIDES] = {{watch->topic.stream, {"raw"}}, watch->topic};
    rim_error cause;
    for (enum side side = 0; side < SIDES; side++)
        if (rim_subscriber_open(watch->watches->at, topic_text(&topics[side]).text, RIM_SAMPLED,
                                CONNECT_MS, &pair->subscribers[side], &cause))
            return FAIL(error, "%s", cause.text);
    return true;
}

static void release(struct pair *pair, enum side side) {
    rim_subscriber_release(pair->subscribers[side], pair->results[side]);
    pair->results[side] = NULL;
}

static bool read_side(struct pair *pair, enum side side, int timeout_ms, struct error *error) {
    rim_error cause;
    release(pair, side);
    rim_code code =
        rim_subscriber_read(pair->subscribers[side], timeout_ms, &pair->results[side], &cause);
    return !code || code == RIM_TIMEOUT || FAIL(error, "%s", cause.text);
}

/* The side that is behind, or SIDES if they are of one frame. */
static enum side laggard(const struct pair *pair) {
    const rim_result *raw = pair->results[SIDE_RAW], *result = pair->results[SIDE_RESULT];
    if (!raw || !result)
        return raw ? SIDE_RESULT : SIDE_RAW;
    return raw->received_ns == result->received_ns  ? SIDES
           : raw->received_ns < result->received_ns ? SIDE_RAW
                                                    : SIDE_RESULT;
}

/* A side stays empty if it does not catch up, as when the chain cannot take the frame. */
static bool read_pair(struct pair *pair, struct error *error) {
    if (!read_side(pair, SIDE_RAW, READ_MS, error) || !read_side(pair, SIDE_RESULT, 0, error))
        return false;
    bool gets_on = pair->results[SIDE_RAW] || pair->results[SIDE_RESULT];
    for (int chases = 0; gets_on && laggard(pair) != SIDES && chases < CHASES_MAX; chases++) {
        enum side side = laggard(pair);
        if (!read_side(pair, side, READ_MS, error))
            return false;
        gets_on = pair->results[side];
    }
    if (laggard(pair) != SIDES)
        release(pair, laggard(pair));
    return true;
}

/* `*shot` stays NULL if no frame came. */
static bool take_shot(struct pair *pair, struct snapshot **snapshot, struct error *error) {
    bool ok = read_pair(pair, error);
    if (ok && (pair->results[SIDE_RAW] || pair->results[SIDE_RESULT]))
        ok = (*snapshot = snapshot_create(pair->results, error));
    for (enum side side = 0; side < SIDES; side++)
        release(pair, side);
    return ok;
}

static bool is_wanted(struct watch *watch) {
    struct watches *watches = watch->watches;
    while (!watches->ending && !watch->waiting && clock_seconds() < watch->asked + LINGER_S)
        wait_until(watches, watch->asked + LINGER_S);
    return !watches->ending && watch->waiting;
}

static void *run_watch(void *argument) {
    struct watch *watch = argument;
    struct watches *watches = watch->watches;
    struct pair pair = {0};
    struct error failure = {""};
    bool ok = subscribe(watch, &pair, &failure);
    pthread_mutex_lock(&watches->lock);
    while (ok && is_wanted(watch)) {
        struct snapshot *snapshot = NULL;
        pthread_mutex_unlock(&watches->lock);
        ok = take_shot(&pair, &snapshot, &failure);
        pthread_mutex_lock(&watches->lock);
        if (snapshot) {
            snapshot_leave(watch->newest);
            watch->newest = snapshot;
        }
        watch->confirmed = clock_seconds();
        pthread_cond_broadcast(&watches->changed);
    }
    if (watch->newest) {
        snapshot_leave(watch->last);
        watch->last = watch->newest;
    }
    watch->newest = NULL;
    watch->failure = failure;
    watch->running = false;
    pthread_cond_broadcast(&watches->changed);
    pthread_mutex_unlock(&watches->lock);
    for (enum side side = 0; side < SIDES; side++)
        rim_subscriber_close(pair.subscribers[side]);
    return NULL;
}

/* Its callers */

static struct watch *find_watch(struct watches *watches, const struct topic *topic,
                                struct error *error) {
    struct watch *vacant = NULL;
    for (struct watch *watch = watches->items; watch < watches->items + WATCHES_MAX; watch++) {
        if (watch->running && topic_equal(&watch->topic, topic))
            return watch;
        vacant = !vacant && !watch->running && !watch->waiting ? watch : vacant;
    }
    if (!vacant) {
        error_set(error, "the limit of %d topics on view is reached; close a page", WATCHES_MAX);
        return NULL;
    }
    if (vacant->watches)
        pthread_join(vacant->thread, NULL);
    *vacant = (struct watch){watches, *topic, .running = true, .last = vacant->last};
    return must(pthread_create(&vacant->thread, NULL, run_watch, vacant) ? NULL : vacant);
}

static bool has_news(const struct watch *watch, uint64_t seen) {
    return watch->newest && watch->newest->number != seen &&
           clock_seconds() < watch->confirmed + STALE_S;
}

bool watches_look(struct watches *watches, const struct topic *topic, uint64_t seen,
                  struct snapshot **snapshot, struct error *error) {
    pthread_mutex_lock(&watches->lock);
    struct watch *watch = find_watch(watches, topic, error);
    *snapshot = NULL;
    if (watch) {
        double deadline = clock_seconds() + LOOK_S;
        watch->waiting++;
        pthread_cond_broadcast(&watches->changed);
        while (watch->running && !has_news(watch, seen) && wait_until(watches, deadline))
            continue;
        watch->waiting--;
        watch->asked = clock_seconds();
        *snapshot = has_news(watch, seen) ? snapshot_share(watch->newest) : NULL;
        *error = watch->failure;
    }
    bool ok = watch && watch->running;
    pthread_mutex_unlock(&watches->lock);
    return ok;
}

void watches_keep(struct watches *watches, struct snapshot *snapshot) {
    pthread_mutex_lock(&watches->lock);
    struct snapshot **place = &watches->kept[watches->keepings++ % KEPT_MAX];
    snapshot_leave(*place);
    *place = snapshot_share(snapshot);
    pthread_mutex_unlock(&watches->lock);
}

static struct snapshot *either(struct snapshot *found, struct snapshot *candidate,
                               uint64_t number) {
    return candidate && candidate->number == number ? candidate : found;
}

struct snapshot *watches_recall(struct watches *watches, uint64_t number) {
    struct snapshot *snapshot = NULL;
    pthread_mutex_lock(&watches->lock);
    for (size_t i = 0; i < KEPT_MAX; i++)
        snapshot = either(snapshot, watches->kept[i], number);
    for (size_t i = 0; i < WATCHES_MAX; i++)
        snapshot = either(either(snapshot, watches->items[i].newest, number),
                          watches->items[i].last, number);
    snapshot_share(snapshot);
    pthread_mutex_unlock(&watches->lock);
    return snapshot;
}

struct watches *watches_create(const char *at) {
    struct watches *watches = must(malloc(sizeof *watches));
    *watches = (struct watches){at, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    return watches;
}

void watches_destroy(struct watches *watches) {
    if (!watches)
        return;
    pthread_mutex_lock(&watches->lock);
    watches->ending = true;
    pthread_cond_broadcast(&watches->changed);
    pthread_mutex_unlock(&watches->lock);
    for (size_t i = 0; i < WATCHES_MAX && watches->items[i].watches; i++) {
        pthread_join(watches->items[i].thread, NULL);
        snapshot_leave(watches->items[i].last);
    }
    for (size_t i = 0; i < KEPT_MAX; i++)
        snapshot_leave(watches->kept[i]);
    free(watches);
}
