#include "daemon/compute/catalog.h"

#include <stdlib.h>
#include <sys/param.h>

#include "daemon/compute/tuner.h"
#include "daemon/compute/vigil.h"

enum { RETRY_LEAST_MS = 1000, RETRY_MOST_MS = 64 * 1000 };

struct entry {
    struct entry *next;
    struct catalog *catalog;
    const struct chain *chain;
    struct encoding encoding;
    bool built;
    uint64_t ended_ms,
        pause_ms; /* a device that could not build it may yet do so, after the pause */

    /* The worker's until it is built. */
    uv_work_t work;
    struct lowering lowering;
    struct program *program;
    struct error message;
};

struct catalog {
    uv_loop_t *loop;
    const struct device *device;
    void (*on_built)(void *context, const char *notice);
    void *context;
    struct entry *entries;
    size_t users; /* the owner, and each build */
};

struct catalog *catalog_create(uv_loop_t *loop, const struct device *device,
                               void (*on_built)(void *context, const char *notice), void *context) {
    struct catalog *catalog = must(malloc(sizeof *catalog));
    *catalog = (struct catalog){loop, device, on_built, context, .users = 1};
    return catalog;
}

void catalog_forget(struct catalog *catalog, const struct chain *chain) {
    for (struct entry **link = &catalog->entries; *link;) {
        struct entry *entry = *link;
        if (entry->chain != chain) {
            link = &entry->next;
            continue;
        }
        *link = entry->next;
        program_destroy(entry->program);
        lowering_clear(&entry->lowering);
        free(entry);
    }
}

bool catalog_is_building(const struct catalog *catalog) {
    return catalog->users > 1;
}

static void leave(struct catalog *catalog) {
    if (--catalog->users)
        return;
    while (catalog->entries)
        catalog_forget(catalog, catalog->entries->chain);
    free(catalog);
}

void catalog_destroy(struct catalog *catalog) {
    catalog->on_built = NULL;
    leave(catalog);
}

static void build(uv_work_t *work) {
    struct entry *entry = work->data;
    const struct device *device = entry->catalog->device;
    uint64_t start_ns = uv_hrtime();
    lowering_clear(&entry->lowering);
    if (!chain_lower(entry->chain, &entry->encoding, &entry->lowering, &entry->message))
        return;
    entry->pause_ms = MIN(MAX(2 * entry->pause_ms, RETRY_LEAST_MS), RETRY_MOST_MS);
    struct plan plan;
    bool tuned = tuner_recall(device, &entry->lowering, &plan);
    struct vigil *vigil = vigil_begin("building a chain", VIGIL_LONG);
    entry->program = program_create(device, &plan, NULL, &entry->message);
    vigil_end(vigil);
    if (entry->program)
        error_set(&entry->message, "built \"%.200s\" for %s in %.2f s: %zu %s, %s",
                  chain_text(entry->chain), encoding_name(&entry->encoding),
                  (double)(uv_hrtime() - start_ns) / NS_PER_S, plan.count,
                  plan.count == 1 ? "pass" : "passes", tuned ? "tuned" : "default tuning");
    plan_clear(&plan);
}

static void after_build(uv_work_t *work, int status) {
    (void)status;
    struct entry *entry = work->data;
    struct catalog *catalog = entry->catalog;
    entry->built = true;
    entry->ended_ms = uv_now(catalog->loop);
    if (!catalog->on_built) {
        leave(catalog);
        return;
    }
    catalog->users--;
    catalog->on_built(catalog->context, entry->program ? entry->message.text : NULL);
}

static void begin_build(struct entry *entry) {
    entry->built = false;
    entry->catalog->users++;
    uv_queue_work(entry->catalog->loop, &entry->work, build, after_build);
}

bool catalog_find(struct catalog *catalog, const struct chain *chain,
                  const struct encoding *encoding, struct program **program, struct error *error) {
    struct entry *entry = catalog->entries;
    while (entry && (entry->chain != chain || !encoding_equal(&entry->encoding, encoding)))
        entry = entry->next;
    if (!entry) {
        entry = must(malloc(sizeof *entry));
        *entry = (struct entry){catalog->entries, catalog, chain, *encoding, .work.data = entry};
        catalog->entries = entry;
        begin_build(entry);
    } else if (entry->built && !entry->program && entry->pause_ms &&
               uv_now(catalog->loop) > entry->ended_ms + entry->pause_ms) {
        begin_build(entry);
    }
    if (!entry->built)
        return false;
    *program = entry->program;
    if (!entry->program)
        *error = entry->message;
    return true;
}
