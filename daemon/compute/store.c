#include "daemon/compute/store.h"

#include <stdlib.h>
#include <sys/param.h>

#include "daemon/compute/pool.h"
#include "daemon/compute/vigil.h"
#include "proto/quantity.h"

enum {
    POOL_BYTES = 4 << 20, /* of the ring's, unless one slot is larger */
    POOL_SHARE = 16,      /* and at most this share of the budget */
    LEASE_SHARE = 6,      /* of what is left of the producers' half */
    SLOTS_MAX = 256,
    SWEEP_JOBS = 1000,
    SWEEP_MS = 2000,
};

struct entry {
    struct entry *next;
    struct store *store;
    struct lease *lease; /* NULL for one of the ring's */
    bool used;           /* since the last sweep */

    /* The worker's until it is pinned. */
    uv_work_t work;
    size_t slot_size, count;
    struct pool *pool;
    struct error message;
};

struct store {
    uv_loop_t *loop;
    const struct device *device;
    size_t memory;
    void (*on_pinned)(void *context, const char *notice);
    void *context;

    struct entry *entries; /* the oldest first, so that those added for a burst fall out of use */
    struct entry *growing, *failed;
    struct store_usage usage;
    uint64_t jobs, swept_ms;
};

struct store *store_create(uv_loop_t *loop, const struct device *device, size_t memory,
                           void (*on_pinned)(void *context, const char *notice), void *context) {
    struct store *store = must(malloc(sizeof *store));
    *store = (struct store){loop, device, memory, on_pinned, context};
    return store;
}

static size_t bytes_of(const struct entry *entry) {
    return entry->count * pool_pitch(entry->slot_size);
}

static void discard(struct entry *entry) {
    struct store_usage *usage = &entry->store->usage;
    usage->pool_bytes -= bytes_of(entry);
    usage->leased_bytes -= entry->lease ? bytes_of(entry) : 0;
    if (entry->pool)
        pool_destroy(entry->pool);
    free(entry);
}

/* Frees the ring's pools that are wholly free: those that are retired, and with `unused` or `all`
 * others too. */
static bool prune(struct store *store, bool unused, bool all) {
    size_t before = store->usage.pool_bytes;
    for (struct entry **link = &store->entries; *link;) {
        struct entry *entry = *link;
        const struct pool *pool = entry->pool;
        if (pool->free_count == pool->count && (all || pool->retired || (unused && !entry->used))) {
            *link = entry->next;
            discard(entry);
        } else {
            entry->used &= !unused;
            link = &entry->next;
        }
    }
    return store->usage.pool_bytes < before;
}

void store_destroy(struct store *store) {
    store->on_pinned = NULL;
    prune(store, true, true);
    if (store->failed)
        discard(store->failed);
    store->failed = NULL;
    if (!store->growing)
        free(store);
}

static void pin(uv_work_t *work) {
    struct entry *entry = work->data;
    struct vigil *vigil = vigil_begin("pinning memory", VIGIL_LONG);
    if (entry->count)
        entry->pool = pool_create(entry->store->device, entry->slot_size, entry->count,
                                  entry->lease, &entry->message);
    vigil_end(vigil);
}

static struct entry *begin_pool(struct store *store, size_t slot_size, size_t count,
                                struct lease *lease) {
    struct entry *entry = must(malloc(sizeof *entry));
    *entry = (struct entry){
        NULL, store, lease, true, .work.data = entry, .slot_size = slot_size, .count = count};
    store->usage.pool_bytes += bytes_of(entry);
    store->usage.leased_bytes += lease ? bytes_of(entry) : 0;
    return entry;
}

static size_t count_within(size_t bytes, size_t slot_size) {
    return MAX(1, MIN(bytes / pool_pitch(slot_size), SLOTS_MAX));
}

/* The ring */

static void after_growing(uv_work_t *work, int status) {
    (void)status;
    struct entry *entry = work->data, **link = &entry->store->entries;
    struct store *store = entry->store;
    bool is_news = entry->pool;
    for (; *link; link = &(*link)->next)
        is_news &= (*link)->slot_size != entry->slot_size;
    *(entry->pool ? link : &store->failed) = entry;
    store->growing = NULL;
    if (is_news)
        error_set(&entry->message, "pinned slots of %s", size_text(entry->slot_size).text);
    if (store->on_pinned)
        store->on_pinned(store->context, is_news ? entry->message.text : NULL);
    else
        store_destroy(store);
}

bool store_check_fit(const struct store *store, size_t bytes, struct error *error) {
    return bytes <= store->memory / 2 ||
           FAIL(error,
                "it needs slots of %s, and the ring has half of --memory, %s; raise --memory to %s",
                size_text(bytes).text, size_text(store->memory / 2).text,
                size_text(round_up(2 * bytes, 1 << 20)).text);
}

static enum supply grow(struct store *store, size_t slot_size, bool urgent, struct error *error) {
    if (store->failed) {
        bool ours = store->failed->slot_size == slot_size;
        *error = store->failed->message;
        discard(store->failed);
        store->failed = NULL;
        if (ours)
            return SUPPLY_NEVER;
    }
    if (store->growing)
        return SUPPLY_LATER;
    size_t count = count_within(MIN(POOL_BYTES, store->memory / POOL_SHARE), slot_size);
    bool tight = store->usage.pool_bytes + count * pool_pitch(slot_size) > store->memory;
    if (tight && !urgent)
        return SUPPLY_LATER;
    prune(store, false, tight);
    store->growing = begin_pool(store, slot_size, count, NULL);
    uv_queue_work(store->loop, &store->growing->work, pin, after_growing);
    return SUPPLY_LATER;
}

enum supply store_take(struct store *store, size_t size, bool urgent, struct slot **slot,
                       struct error *error) {
    size_t slot_size = size_class(size);
    for (struct entry *entry = store->entries; entry; entry = entry->next) {
        struct pool *pool = entry->pool;
        if (pool->free && !pool->retired && pool->slot_size >= slot_size &&
            pool->slot_size < 2 * slot_size) {
            entry->used = true;
            *slot = pool_take(pool);
            return SUPPLY_READY;
        }
    }
    return grow(store, slot_size, urgent, error);
}

bool store_sweep(struct store *store) {
    if (++store->jobs < SWEEP_JOBS || uv_now(store->loop) < store->swept_ms + SWEEP_MS)
        return false;
    store->jobs = 0;
    store->swept_ms = uv_now(store->loop);
    return prune(store, true, false);
}

void store_hold(struct store *store, struct slot *slot) {
    store->usage.held_bytes += slot->account ? 0 : slot_bytes(slot);
    slot->account = &store->usage.held_bytes;
}

/* Leases */

static void after_leasing(uv_work_t *work, int status) {
    (void)status;
    struct entry *entry = work->data;
    struct lease *lease = entry->lease;
    if (!entry->pool) {
        struct error refusal = entry->message;
        discard(entry);
        lease->on_granted(lease->context, &refusal);
        return;
    }
    const struct pool *pool = entry->pool;
    *lease =
        (struct lease){lease->on_granted, lease->context, pool->slot_size, pool->pitch, pool->count,
                       &pool->region,     entry};
    lease->on_granted(lease->context, NULL);
}

void store_lease(struct store *store, struct lease *lease) {
    size_t half = store->memory / 2, left = half - MIN(half, store->usage.leased_bytes);
    size_t slot_size = size_class(lease->slot_size);
    bool fits = slot_size <= MAX(left, store->memory / SLOTS_MAX / 4);
    struct entry *entry =
        begin_pool(store, slot_size, fits ? count_within(left / LEASE_SHARE, slot_size) : 0, lease);
    if (!fits)
        error_set(&entry->message,
                  "there is no room for a slot of %s: local producers have half of --memory, of "
                  "which %s is left; raise --memory",
                  size_text(slot_size).text, size_text(left).text);
    uv_queue_work(store->loop, &entry->work, pin, after_leasing);
}

const struct slot *store_leased_slot(const struct lease *lease, size_t index) {
    const struct entry *entry = lease->pool;
    return &entry->pool->slots[index];
}

void store_end_lease(struct lease *lease) {
    discard(lease->pool);
    lease->pool = NULL;
}

bool store_has_pool(const struct store *store, uint64_t id) {
    const struct entry *entry = store->entries;
    while (entry && entry->pool->region.id != id)
        entry = entry->next;
    return entry;
}

struct store_usage store_usage(const struct store *store) {
    return store->usage;
}
