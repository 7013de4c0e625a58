#include "daemon/engine/program_cache.h"

#include <stdlib.h>
#include <sys/param.h>

#include "daemon/engine/compile_process.h"
#include "daemon/engine/watchdog.h"
#include "daemon/loop/workers.h"
#include "kernels/runtime/compiler.h"

/* A failed build is tried again after a pause that doubles, because the device may recover. */
enum { RETRY_LEAST_MS = 1000, RETRY_MOST_MS = 64 * 1000 };

/* A build begins on a loader's thread, which uploads its constants and loads its cached kernels. It
 * moves to a compiler's thread only if kernels are missing. So a build that has nothing to compile
 * never waits behind one that has. Each compiler's thread runs one helper process at a time. */
enum { LOADERS_MAX = 16, COMPILERS_MAX = 4 };

struct cached_program {
    struct cached_program *next;
    struct program_cache *cache;
    const struct device *device;
    struct chain *chain;
    struct encoding encoding;
    bool is_building;
    bool has_timed_out;       /* in its last build */
    atomic_bool is_forgotten; /* during its build; `cache` is no longer valid then */
    uint64_t started_ns, ended_ms, pause_ms;
    struct program *program;
    struct error failure;

    /* The worker's while it is building. */
    struct task task;
    struct program *previous, *draft; /* the draft is NULL after an error */
    bool needs_compiler, timed_out;
    struct error error;
};

struct program_cache {
    uv_loop_t *loop;
    const struct device *device;
    void (*on_built)(void *context, const char *notice);
    void *context;
    struct workers *loaders, *compilers;
    struct cached_program *entries;
};

struct program_cache *program_cache_create(uv_loop_t *loop, const struct device *device,
                                           void (*on_built)(void *context, const char *notice),
                                           void *context) {
    struct program_cache *cache = must(malloc(sizeof *cache));
    *cache = (struct program_cache){loop,
                                    device,
                                    on_built,
                                    context,
                                    workers_create(loop, "load", LOADERS_MAX),
                                    workers_create(loop, "compile", COMPILERS_MAX)};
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
        entry->is_forgotten = true;
        if (!entry->is_building)
            destroy_entry(entry);
    }
}

void program_cache_destroy(struct program_cache *cache) {
    program_cache_forget(cache, NULL);
    workers_destroy(cache->loaders);
    workers_destroy(cache->compilers);
    free(cache);
}

/* On the workers' threads */

#define BUILDING "building a chain"

static void drop_draft(struct cached_program *entry) {
    program_release(entry->draft);
    entry->draft = NULL;
}

static void load(void *context) {
    struct cached_program *entry = context;
    struct watchdog_timer *timer = watchdog_begin(BUILDING, WATCHDOG_LONG);
    entry->draft = program_begin(entry->device, entry->chain, &entry->encoding, entry->previous,
                                 &entry->error);
    entry->needs_compiler = entry->draft && kernel_orders_count_open(program_orders(entry->draft));
    if (entry->draft && !entry->needs_compiler && !program_finish(entry->draft, &entry->error))
        drop_draft(entry);
    watchdog_end(timer);
}

/* The watchdog does not time the helper, because a helper that hangs can be killed. */
static bool compile_missing(struct cached_program *entry) {
    const struct device *device = entry->device;
    struct kernel_orders *orders = program_orders(entry->draft);
    /* Another build may have compiled the same kernels while this one waited for a thread. */
    struct watchdog_timer *timer = watchdog_begin(BUILDING, WATCHDOG_LONG);
    bool ok = compiler_load(device->compiler, orders, &entry->error);
    watchdog_end(timer);
    if (!ok || !device->external_compiler || !kernel_orders_count_open(orders))
        return ok;
    enum compile_outcome outcome =
        compile_process_run(device, orders, &entry->is_forgotten, &entry->error);
    entry->timed_out = outcome == COMPILE_TIMED_OUT;
    return outcome == COMPILE_DONE;
}

static void compile(void *context) {
    struct cached_program *entry = context;
    entry->needs_compiler = false;
    bool ok = !entry->is_forgotten && compile_missing(entry);
    struct watchdog_timer *timer = watchdog_begin(BUILDING, WATCHDOG_LONG);
    if (!ok || !program_finish(entry->draft, &entry->error))
        drop_draft(entry);
    watchdog_end(timer);
}

/* On the loop's thread */

static struct error describe_build(const struct cached_program *entry) {
    size_t passes = program_plan(entry->program)->count;
    struct error line;
    error_set(&line, "built \"%.200s\" for %s in %.2f s: %zu %s, %s", chain_text(entry->chain),
              encoding_name(&entry->encoding), (double)(uv_hrtime() - entry->started_ns) / NS_PER_S,
              passes, passes == 1 ? "pass" : "passes",
              program_is_tuned(entry->program) ? "tuned" : "default tuning");
    return line;
}

static void after_task(void *context) {
    struct cached_program *entry = context;
    const struct program_cache *cache = entry->cache;
    program_release(entry->previous);
    entry->previous = NULL;
    if (entry->needs_compiler && !entry->is_forgotten) {
        entry->task = (struct task){compile, after_task, entry};
        workers_submit(cache->compilers, &entry->task);
        return;
    }
    entry->program = entry->draft;
    if (entry->is_forgotten) {
        destroy_entry(entry);
        return;
    }
    entry->is_building = false;
    entry->has_timed_out = entry->timed_out;
    entry->failure = entry->error;
    entry->ended_ms = uv_now(cache->loop);
    entry->pause_ms = MIN(MAX(2 * entry->pause_ms, RETRY_LEAST_MS), RETRY_MOST_MS);
    struct error notice = entry->program ? describe_build(entry) : (struct error){""};
    cache->on_built(cache->context, entry->program ? notice.text : NULL);
}

static void begin_build(struct cached_program *entry, struct program *previous) {
    entry->is_building = true;
    entry->timed_out = false;
    entry->started_ns = uv_hrtime();
    entry->previous = previous ? program_share(previous) : NULL;
    entry->task = (struct task){load, after_task, entry};
    workers_submit(entry->cache->loaders, &entry->task);
}

bool program_cache_find(struct program_cache *cache, struct chain *chain,
                        const struct encoding *encoding, struct program *previous,
                        struct program **program, struct error *error) {
    struct cached_program *entry = cache->entries;
    while (entry && (entry->chain != chain || !encoding_equal(&entry->encoding, encoding)))
        entry = entry->next;
    if (!entry) {
        entry = must(malloc(sizeof *entry));
        *entry = (struct cached_program){cache->entries, cache, cache->device, chain_share(chain),
                                         *encoding};
        cache->entries = entry;
        begin_build(entry, previous);
    } else if (!entry->is_building && !entry->program &&
               uv_now(cache->loop) > entry->ended_ms + entry->pause_ms) {
        begin_build(entry, previous);
    }
    /* A compiler that has hung will probably hang again, so frames do not wait for that attempt. */
    if (entry->is_building && !entry->has_timed_out)
        return false;
    *program = entry->program;
    if (!entry->program)
        *error = entry->failure;
    return true;
}
