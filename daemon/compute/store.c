#include "daemon/compute/store.h"

#include <stdlib.h>

#include "proto/quantity.h"

enum {
    SPARE_SLOTS = 24,   /* for results on their way to healthy subscribers */
    SHRINK_FACTOR = 4,  /* slots this many times too large are replaced... */
    SHRINK_JOBS = 1000, /* ...after so many jobs in a row */
};

struct store {
    uv_loop_t *loop;
    const struct device *device;
    size_t half, jobs;
    void (*on_pinned)(void *context, const char *notice);
    void *context;

    struct ledger ledger;
    struct pool *pool;
    size_t reserve; /* slots that subscribers may not keep */
    size_t small_jobs;

    bool pinning, failed;
    struct {
        uv_work_t work;
        size_t slot_size, count;
        struct pool *pool;
        struct error message;
    } next;
};

struct store *store_create(uv_loop_t *loop, const struct device *device, size_t memory, size_t jobs,
                           void (*on_pinned)(void *context, const char *notice), void *context) {
    struct store *store = must(malloc(sizeof *store));
    *store = (struct store){loop, device, memory / 2, jobs, on_pinned, context};
    store->next.work.data = store;
    return store;
}

static void retire(struct store *store) {
    if (store->pool)
        pool_retire(store->pool);
    store->pool = NULL;
}

void store_destroy(struct store *store) {
    store->on_pinned = NULL;
    retire(store);
    if (!store->pinning)
        free(store);
}

static void pin(uv_work_t *work) {
    struct store *store = work->data;
    size_t size = store->next.slot_size, count = store->next.count;
    store->next.pool = pool_create(store->device, size, count, &store->next.message);
    if (store->next.pool)
        error_set(&store->next.message, "pinned %zu slots of %s", count, size_text(size).text);
}

static void after_pin(uv_work_t *work, int status) {
    (void)status;
    struct store *store = work->data;
    store->pinning = false;
    store->pool = store->next.pool;
    store->failed = !store->pool;
    if (store->pool)
        pool_open(store->pool, &store->ledger);
    if (store->on_pinned)
        store->on_pinned(store->context, store->pool ? store->next.message.text : NULL);
    else
        store_destroy(store);
}

/* The old pool goes first, so that the two never share the budget. */
static enum supply replace(struct store *store, size_t size, size_t count, struct error *error) {
    if (store->failed) {
        store->failed = false;
        *error = store->next.message;
        return SUPPLY_NEVER;
    }
    size_t slot_size = size_class(size), wanted = store->jobs * count + SPARE_SLOTS;
    if (slot_size > store->half / count)
        slot_size = store->half / count;
    retire(store);
    store->next.slot_size = slot_size;
    store->next.count = wanted < store->half / slot_size ? wanted : store->half / slot_size;
    store->small_jobs = 0;
    store->pinning = true;
    uv_queue_work(store->loop, &store->next.work, pin, after_pin);
    return SUPPLY_LATER;
}

enum supply store_prepare(struct store *store, size_t size, size_t count, struct error *error) {
    if (size > store->half / count) {
        error_set(
            error,
            "it needs %zu slots of %s, and pools have half of --memory, %s; raise --memory to %s",
            count, size_text(size).text, size_text(store->half).text,
            size_text(round_up(2 * count * size, 1 << 20)).text);
        return SUPPLY_NEVER;
    }
    if (store->pinning)
        return SUPPLY_LATER;
    struct pool_usage usage = store->pool ? pool_usage(store->pool) : (struct pool_usage){0};
    bool small = size_class(size) <= usage.slot_size / SHRINK_FACTOR;
    if (usage.slot_size < size || usage.count - usage.kept < count ||
        (small && store->small_jobs >= SHRINK_JOBS))
        return replace(store, size, count, error);
    if (usage.free < count)
        return SUPPLY_LATER;
    store->small_jobs = small ? store->small_jobs + 1 : 0;
    store->reserve = store->jobs * count;
    return SUPPLY_READY;
}

struct slot *store_take(struct store *store) {
    return pool_take(store->pool);
}

struct slot *store_keep(struct store *store, struct slot *slot, size_t size, bool needed) {
    struct pool_usage usage = pool_usage(slot->pool);
    if (slot->pool == store->pool && usage.kept + store->reserve < usage.count) {
        slot_keep(slot);
        return slot;
    }
    bool allowed = needed || store->ledger.copy_bytes + size <= store->half;
    struct slot *copy = allowed ? slot_copy(slot, size) : NULL;
    slot_release(slot);
    return copy;
}

struct ledger store_ledger(const struct store *store) {
    return store->ledger;
}
