#include "daemon/engine/program_cache.h"

#include <stdlib.h>
#include <sys/param.h>

#include "daemon/engine/watchdog.h"
#include "daemon/loop/workers.h"

/* A failed build is tried again after a pause that doubles, because the device may recover. */
enum { RETRY_LEAST_MS = 1000, RETRY_MOST_MS = 64 * 1000 };

/* Builds mostly wait for a compiler. One that has nothing to compile must not wait behind them. */
enum { BUILDS_MAX = 16 };

struct cached_program {
    struct cached_program *next;
    struct program_cache *cache; /* NULL once the entry has been forgotten during its build */
    const struct device *device;
    struct chain *chain;
    struct encoding encoding;
    bool is_building;
    uint64_t ended_ms, pause_ms;

    /* The worker's while it is building. */
    struct task task;
    struct program *previous, *program;
    struct error message;
};

struct program_cache {
    uv_loop_t *loop;
    const struct device *device;
    void (*on_built)(void *context, const char *notice);
    void *context;
    struct workers *builders;
    struct cached_program *entries;
};

struct program_cache *program_cache_create(uv_loop_t *loop, const struct device *device,
                                           void (*on_built)(void *context, const char *notice),
                                           void *context) {
    struct program_cache *cache = must(malloc(sizeof *cache));
    *cache = (struct program_cache){loop, device, on_built, context,
                                    workers_create(loop, "build", BUILDS_MAX)};
    return cache;
}

static void destroy_entry(struct cached_program *entry) {
    program_release(entry->program);
    chain_release(entry->chain);
    free(entry);
}

void program_cache_forget(struct program_cache *cache, const struct chain *chain) {
    for (struct cached_program **link = &cache->entries; *link;) {
        struct cached_program *entry = *link;
        if (chain && entry->chain != chain) {
            link = &entry->next;
            continue;
        }
        *link = entry->next;
        entry->cache = NULL;
        if (!entry->is_building)
            destroy_entry(entry);
    }
}

void program_cache_destroy(struct program_cache *cache) {
    program_cache_forget(cache, NULL);
    workers_destroy(cache->builders);
    free(cache);
}

static void build(void *context) {
    struct cached_program *entry = context;
    uint64_t start_ns = uv_hrtime();
    struct watchdog_timer *timer = watchdog_begin("building a chain", WATCHDOG_LONG);
    entry->program = program_build(entry->device, entry->chain, &entry->encoding, entry->previous,
                                   &entry->message);
    watchdog_end(timer);
    if (!entry->program)
        return;
    size_t passes = program_plan(entry->program)->count;
    error_set(&entry->message, "built \"%.200s\" for %s in %.2f s: %zu %s, %s",
              chain_text(entry->chain), encoding_name(&entry->encoding),
              (double)(uv_hrtime() - start_ns) / NS_PER_S, passes, passes == 1 ? "pass" : "passes",
              program_is_tuned(entry->program) ? "tuned" : "default tuning");
}

static void after_build(void *context) {
    struct cached_program *entry = context;
    const struct program_cache *cache = entry->cache;
    program_release(entry->previous);
    if (!cache) {
        destroy_entry(entry);
        return;
    }
    entry->is_building = false;
    entry->ended_ms = uv_now(cache->loop);
    entry->pause_ms = MIN(MAX(2 * entry->pause_ms, RETRY_LEAST_MS), RETRY_MOST_MS);
    cache->on_built(cache->context, entry->program ? entry->message.text : NULL);
}

static void begin_build(struct cached_program *entry, struct program *previous) {
    entry->is_building = true;
    entry->previous = previous ? program_share(previous) : NULL;
    workers_submit(entry->cache->builders, &entry->task);
}

bool program_cache_find(struct program_cache *cache, struct chain *chain,
                        const struct encoding *encoding, struct program *previous,
                        struct program **program, struct error *error) {
    struct cached_program *entry = cache->entries;
    while (entry && (entry->chain != chain || !encoding_equal(&entry->encoding, encoding)))
        entry = entry->next;
    if (!entry) {
        entry = must(malloc(sizeof *entry));
        *entry = (struct cached_program){cache->entries, cache,
                                         cache->device,  chain_share(chain),
                                         *encoding,      .task = {build, after_build, entry}};
        cache->entries = entry;
        begin_build(entry, previous);
    } else if (!entry->is_building && !entry->program &&
               uv_now(cache->loop) > entry->ended_ms + entry->pause_ms) {
        begin_build(entry, previous);
    }
    if (entry->is_building)
        return false;
    *program = entry->program;
    if (!entry->program)
        *error = entry->message;
    return true;
}
