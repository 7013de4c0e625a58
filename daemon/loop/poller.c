#include "daemon/loop/poller.h"

#include <stdlib.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "proto/base/clock.h"

/* After so long without an event, libuv gets its turn to look at the sockets and timers. */
enum { TURN_NS = 20 * 1000 };

struct poller {
    uv_idle_t idle;
    bool spins;
    struct poll_source **sources; /* one that has been removed is NULL until the turn ends */
    size_t count, capacity;

    LIST_HEAD(, poll_source) later;
    int timer; /* a timerfd, because libuv's timers count only milliseconds */
    uint64_t timer_ns;
    uv_poll_t timer_poll;
};

static enum poll_state poll_each(const struct poller *poller) {
    enum poll_state most = poller->spins ? POLL_EXPECTING : POLL_NOTHING;
    for (size_t i = 0; i < poller->count; i++) {
        const struct poll_source *source = poller->sources[i];
        enum poll_state state = source ? source->poll(source->context) : POLL_NOTHING;
        most = state > most ? state : most;
    }
    return most;
}

static void on_idle(uv_idle_t *idle) {
    struct poller *poller = idle->data;
    enum poll_state state = POLL_NOTHING;
    for (uint64_t end_ns = clock_ns() + TURN_NS;
         (state = poll_each(poller)) == POLL_EXPECTING && clock_ns() < end_ns;)
        ;

    size_t kept = 0;
    for (size_t i = 0; i < poller->count; i++) {
        struct poll_source *source = poller->sources[i];
        if (source && state == POLL_NOTHING &&
            (!source->prepare_to_sleep || source->prepare_to_sleep(source->context)))
            source->is_listed = false;
        else if (source)
            poller->sources[kept++] = source;
    }
    poller->count = kept;
    if (!kept && !poller->spins)
        uv_idle_stop(idle);
}

void poller_add(struct poller *poller, struct poll_source *source) {
    if (source->is_listed)
        return;
    if (poller->count == poller->capacity)
        poller->sources = must(reallocarray((void *)poller->sources, poller->capacity += 16,
                                            sizeof(struct poll_source *)));
    poller->sources[poller->count++] = source;
    source->is_listed = true;
    uv_idle_start(&poller->idle, on_idle);
}

/* Adding later */

static void cancel(struct poll_source *source) {
    if (source->due_ns)
        LIST_REMOVE(source, link);
    source->due_ns = 0;
}

/* A time of 0 stops the timer. Setting it also clears an expiry, so it is never read. */
static void set_timer(struct poller *poller, uint64_t due_ns) {
    struct itimerspec time = {.it_value = {(time_t)(due_ns / NS_PER_S), (long)(due_ns % NS_PER_S)}};
    timerfd_settime(poller->timer, TFD_TIMER_ABSTIME, &time, NULL);
    poller->timer_ns = due_ns;
}

static void on_timer(uv_poll_t *timer_poll, int status, int events) {
    (void)status, (void)events;
    struct poller *poller = timer_poll->data;
    uint64_t now_ns = clock_ns(), next_ns = 0;
    for (struct poll_source *source = LIST_FIRST(&poller->later), *next; source; source = next) {
        next = LIST_NEXT(source, link);
        if (source->due_ns <= now_ns) {
            cancel(source);
            poller_add(poller, source);
        } else if (!next_ns || source->due_ns < next_ns) {
            next_ns = source->due_ns;
        }
    }
    set_timer(poller, next_ns);
}

void poller_add_at(struct poller *poller, struct poll_source *source, uint64_t due_ns) {
    cancel(source);
    source->due_ns = due_ns;
    LIST_INSERT_HEAD(&poller->later, source, link);
    if (!poller->timer_ns || due_ns < poller->timer_ns)
        set_timer(poller, due_ns);
}

/* Other calls */

void poller_remove(struct poller *poller, struct poll_source *source) {
    cancel(source);
    for (size_t i = 0; i < poller->count; i++)
        if (poller->sources[i] == source)
            poller->sources[i] = NULL;
    source->is_listed = false;
}

bool poller_spins(const struct poller *poller) {
    return poller->spins;
}

struct poller *poller_create(uv_loop_t *loop, bool spins) {
    struct poller *poller = must(malloc(sizeof *poller));
    *poller = (struct poller){.spins = spins};
    uv_idle_init(loop, &poller->idle);
    poller->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    must(uv_poll_init(loop, &poller->timer_poll, poller->timer) ? NULL : poller);
    poller->idle.data = poller->timer_poll.data = poller;
    uv_poll_start(&poller->timer_poll, UV_READABLE, on_timer);
    uv_unref((uv_handle_t *)&poller->timer_poll);
    if (spins)
        uv_idle_start(&poller->idle, on_idle);
    return poller;
}

static void free_poller(uv_handle_t *idle) {
    struct poller *poller = idle->data;
    free((void *)poller->sources);
    free(poller);
}

static void close_idle(uv_handle_t *timer_poll) {
    struct poller *poller = timer_poll->data;
    close(poller->timer);
    uv_close((uv_handle_t *)&poller->idle, free_poller);
}

void poller_destroy(struct poller *poller) {
    uv_idle_stop(&poller->idle);
    uv_close((uv_handle_t *)&poller->timer_poll, close_idle);
}
