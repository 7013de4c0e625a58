#include "daemon/loop/poller.h"

#include <stdlib.h>

#include "proto/base/clock.h"

/* After so long without an event, libuv gets its turn to look at the sockets and timers. */
enum { TURN_NS = 20 * 1000 };

struct poller {
    uv_idle_t idle;
    bool spins;
    struct poll_source **sources; /* one that has been removed is NULL until the turn ends */
    size_t count, capacity;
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

void poller_remove(struct poller *poller, struct poll_source *source) {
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
    poller->idle.data = poller;
    if (spins)
        uv_idle_start(&poller->idle, on_idle);
    return poller;
}

static void free_poller(uv_handle_t *idle) {
    struct poller *poller = idle->data;
    free((void *)poller->sources);
    free(poller);
}

void poller_destroy(struct poller *poller) {
    uv_close((uv_handle_t *)&poller->idle, free_poller);
}
