#include "daemon/engine/program_cache.h"

#include <stdlib.h>
#include <sys/param.h>

#include "daemon/engine/watchdog.h"
#include "kernels/runtime/tuner.h"

enum { RETRY_LEAST_MS = 1000, RETRY_MOST_MS = 64 * 1000 };

struct cached_program {
    struct cached_program *next;
    struct program_cache *program_cache;
    const struct chain *chain;
    struct encoding encoding;
    bool built;
    uint64_t ended_ms,
        pause_ms; /* a device that could not build it may yet do so, after the pause */

    /* The worker's until it is built. */
    uv_work_t work;
    struct graph graph;
    struct program *program;
    struct error message;
};

struct program_cache {
    uv_loop_t *loop;
    const struct device *device;
    void (*on_built)(void *context, const char *notice);
    void *context;
    struct cached_program *entries;
    size_t users; /* the owner, and each build */
};

struct program_cache *program_cache_create(uv_loop_t *loop, const struct device *device,
                                           void (*on_built)(void *context, const char *notice),
                                           void *context) {
    struct program_cache *program_cache = must(malloc(sizeof *program_cache));
    *program_cache = (struct program_cache){loop, device, on_built, context, .users = 1};
    return program_cache;
}

void program_cache_forget(struct program_cache *program_cache, const struct chain *chain) {
    for (struct cached_program **link = &program_cache->entries; *link;) {
        struct cached_program *entry = *link;
        if (entry->chain != chain) {
            link = &entry->next;
            continue;
        }
        *link = entry->next;
        program_destroy(entry->program);
        graph_clear(&entry->graph);
        free(entry);
    }
}

bool program_cache_is_building(const struct program_cache *program_cache) {
    return program_cache->users > 1;
}

static void leave(struct program_cache *program_cache) {
    if (--program_cache->users)
        return;
    while (program_cache->entries)
        program_cache_forget(program_cache, program_cache->entries->chain);
    free(program_cache);
}

void program_cache_destroy(struct program_cache *program_cache) {
    program_cache->on_built = NULL;
    leave(program_cache);
}

static void build(uv_work_t *work) {
    struct cached_program *entry = work->data;
    const struct device *device = entry->program_cache->device;
    uint64_t start_ns = uv_hrtime();
    graph_clear(&entry->graph);
    if (!chain_lower(entry->chain, &entry->encoding, &entry->graph, &entry->message))
        return;
    entry->pause_ms = MIN(MAX(2 * entry->pause_ms, RETRY_LEAST_MS), RETRY_MOST_MS);
    struct plan plan;
    bool tuned = tuner_recall(device, &entry->graph, &plan);
    struct watchdog_timer *timer = watchdog_begin("building a chain", WATCHDOG_LONG);
    entry->program = program_create(device, &plan, NULL, &entry->message);
    watchdog_end(timer);
    if (entry->program)
        error_set(&entry->message, "built \"%.200s\" for %s in %.2f s: %zu %s, %s",
                  chain_text(entry->chain), encoding_name(&entry->encoding),
                  (double)(uv_hrtime() - start_ns) / NS_PER_S, plan.count,
                  plan.count == 1 ? "pass" : "passes", tuned ? "tuned" : "default tuning");
    plan_clear(&plan);
}

static void after_build(uv_work_t *work, int status) {
    (void)status;
    struct cached_program *entry = work->data;
    struct program_cache *program_cache = entry->program_cache;
    entry->built = true;
    entry->ended_ms = uv_now(program_cache->loop);
    if (!program_cache->on_built) {
        leave(program_cache);
        return;
    }
    program_cache->users--;
    program_cache->on_built(program_cache->context, entry->program ? entry->message.text : NULL);
}

static void begin_build(struct cached_program *entry) {
    entry->built = false;
    entry->program_cache->users++;
    uv_queue_work(entry->program_cache->loop, &entry->work, build, after_build);
}

bool program_cache_find(struct program_cache *program_cache, const struct chain *chain,
                        const struct encoding *encoding, struct program **program,
                        struct error *error) {
    struct cached_program *entry = program_cache->entries;
    while (entry && (entry->chain != chain || !encoding_equal(&entry->encoding, encoding)))
        entry = entry->next;
    if (!entry) {
        entry = must(malloc(sizeof *entry));
        *entry = (struct cached_program){program_cache->entries, program_cache, chain, *encoding,
                                         .work.data = entry};
        program_cache->entries = entry;
        begin_build(entry);
    } else if (entry->built && !entry->program && entry->pause_ms &&
               uv_now(program_cache->loop) > entry->ended_ms + entry->pause_ms) {
        begin_build(entry);
    }
    if (!entry->built)
        return false;
    *program = entry->program;
    if (!entry->program)
        *error = entry->message;
    return true;
}
