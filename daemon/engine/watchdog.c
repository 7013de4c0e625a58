#include "daemon/engine/watchdog.h"

#include <pthread.h>
#include <stdatomic.h>

#include "proto/base/clock.h"

/* It counts ticks, not seconds, so that a suspended machine does not look like a hang. */
enum { TICKS_PER_LIMIT = 8, TIMERS_MAX = 64 };

struct watchdog_timer {
    const char *_Atomic what; /* NULL while the timer is unused */
    atomic_int ticks, limit_factor;
};

/* The last timer is shared by callers that find no free one, and is never checked. */
static struct watchdog_timer timers[TIMERS_MAX + 1];
static double limit;
static void (*hang_callback)(const char *what, double seconds);

static void *check_timers(void *unused) {
    for (uint64_t ns = (uint64_t)(limit * NS_PER_S / TICKS_PER_LIMIT);;) {
        nanosleep(&(struct timespec){(time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S)}, NULL);
        for (struct watchdog_timer *timer = timers; timer < timers + TIMERS_MAX; timer++) {
            const char *what = timer->what;
            int limit_factor = timer->limit_factor;
            if (what && limit_factor && timer->ticks++ >= limit_factor * TICKS_PER_LIMIT)
                hang_callback(what, limit_factor * limit);
        }
    }
    return unused;
}

void watchdog_start(double limit_s, void (*on_hang)(const char *what, double seconds)) {
    pthread_t thread;
    limit = limit_s;
    hang_callback = on_hang;
    must(pthread_create(&thread, NULL, check_timers, NULL) ? NULL : timers);
    pthread_detach(thread);
}

double watchdog_limit_s(int limit_factor) {
    return limit_factor * limit;
}

struct watchdog_timer *watchdog_begin(const char *what, int limit_factor) {
    struct watchdog_timer *timer = timers;
    while (timer < timers + TIMERS_MAX &&
           !atomic_compare_exchange_strong(&timer->what, &(const char *){NULL}, what))
        timer++;
    timer->ticks = 0;
    timer->limit_factor = limit_factor;
    return timer;
}

void watchdog_end(struct watchdog_timer *timer) {
    timer->limit_factor = 0;
    timer->what = NULL;
}
