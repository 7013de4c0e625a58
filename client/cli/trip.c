#include "client/cli/trip.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/interrupt.h"
#include "client/cli/private_daemon.h"

enum { CONNECT_MS = 30000 };

struct trip {
    struct private_daemon *daemon;
    rim_subscriber *subscriber;
    rim_producer *producer;
    struct feed *feed;
    uint64_t received;
};

/* The thread that sends. Its outcome and the tally may be read once it has `ended`. */
struct sender {
    struct feed *feed;
    const struct pace *pace;
    atomic_bool ended;
    bool ok;
    struct error error;
};

static bool connect_ends(struct trip *trip, struct source *source, struct error *error) {
    const char *at = trip_address(trip);
    rim_error cause;
    if (rim_subscriber_open(at, NULL, RIM_ALL, CONNECT_MS, &trip->subscriber, &cause) ||
        rim_producer_open(at, NULL, CONNECT_MS, &trip->producer, &cause))
        return FAIL(error, "%s", cause.text);
    trip->feed = feed_create(trip->producer, source, (struct outage){0});
    return true;
}

enum exit_status trip_open(const struct arguments *arguments, struct source *source,
                           struct trip **trip, struct error *error) {
    static const struct option_use passed_on[] = {
        {OPTION_CHAIN}, {OPTION_DEVICE}, {OPTION_STAGES}, {OPTION_STATE}, {0}};
    const char *flags[2 * COUNT(passed_on)] = {0};
    arguments_forward(arguments, passed_on, flags);
    *trip = must(calloc(1, sizeof **trip));
    enum exit_status status = private_daemon_start(flags, &(*trip)->daemon, error);
    return !status && !connect_ends(*trip, source, error) ? STATUS_FAILED : status;
}

void trip_destroy(struct trip *trip) {
    if (!trip)
        return;
    feed_destroy(trip->feed);
    rim_producer_close(trip->producer);
    rim_subscriber_close(trip->subscriber);
    private_daemon_destroy(trip->daemon);
    free(trip);
}

static void *send_frames(void *user) {
    struct sender *sender = user;
    sender->ok = feed_run(sender->feed, sender->pace, &sender->error);
    sender->ended = true;
    return NULL;
}

static bool receive_results(struct trip *trip, const struct sender *sender, result_handler *handler,
                            void *user, struct error *error) {
    for (;;) {
        bool ended = sender->ended;
        if (interrupt_count())
            return FAIL(error, "interrupted");
        if (ended && !sender->ok)
            return FAIL(error, "%s", sender->error.text);
        if (ended && trip->received >= feed_tally(trip->feed)->processed)
            return true;
        const rim_result *result = NULL;
        rim_error cause;
        rim_code code = rim_subscriber_read(trip->subscriber, INTERRUPT_POLL_MS, &result, &cause);
        if (code == RIM_TIMEOUT)
            continue;
        if (code)
            return FAIL(error, "%s", cause.text);
        trip->received++;
        bool ok = handler(result, user, error);
        rim_subscriber_release(trip->subscriber, result);
        if (!ok)
            return false;
    }
}

bool trip_run(struct trip *trip, const struct pace *pace, result_handler *handler, void *user,
              struct error *error) {
    struct sender sender = {.feed = trip->feed, .pace = pace};
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, send_frames, &sender);
    if (failure)
        return FAIL(error, "cannot start a thread: %s; check `ulimit -u`", strerror(failure));
    bool ok = receive_results(trip, &sender, handler, user, error);
    if (!ok)
        feed_cancel(trip->feed);
    pthread_join(thread, NULL);
    return ok;
}

const struct feed *trip_feed(const struct trip *trip) {
    return trip->feed;
}

const char *trip_address(const struct trip *trip) {
    return private_daemon_address(trip->daemon);
}
