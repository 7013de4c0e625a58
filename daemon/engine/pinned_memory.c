#include "daemon/engine/pinned_memory.h"

#include <stdlib.h>
#include <sys/param.h>

#include "daemon/engine/pool.h"
#include "daemon/engine/watchdog.h"
#include "kernels/runtime/device_queue.h"
#include "proto/base/quantity.h"

enum {
    POOL_BYTES = 4 << 20, /* the size of a pool for jobs, unless one slot is larger */
    POOL_SHARE = 16,      /* such a pool takes at most 1/16 of the budget */
    LEASE_SHARE = 6,      /* a lease takes 1/6 of what is left of the producers' half */
    SLOTS_MAX = 256,
    SWEEP_JOBS = 1000,
    SWEEP_MS = 2000,
};

struct pinned_pool {
    struct pinned_pool *next;
    struct pinned_memory *pinned;
    struct lease *lease; /* NULL for a pool for jobs */
    bool used;           /* since the last sweep */

    /* A worker thread owns these until the pool is pinned. */
    uv_work_t work;
    size_t slot_size, count;
    struct pool *pool;
    struct error message;
};

struct pinned_memory {
    uv_loop_t *loop;
    const struct device *device;
    size_t memory;
    void (*on_pinned)(void *context, const char *notice);
    size_t (*other_bytes)(void *context);
    void *context;

    /* The oldest is first, so that pools added for a burst become unused afterwards. */
    struct pinned_pool *entries;
    struct pinned_pool *growing, *failed;
    struct pinned_memory_usage usage;
    uint64_t jobs, swept_ms;
};

struct pinned_memory *pinned_memory_create(uv_loop_t *loop, const struct device *device,
                                           size_t memory,
                                           void (*on_pinned)(void *context, const char *notice),
                                           size_t (*other_bytes)(void *context), void *context) {
    struct pinned_memory *pinned = must(malloc(sizeof *pinned));
    *pinned = (struct pinned_memory){loop, device, memory, on_pinned, other_bytes, context};
    return pinned;
}

static size_t bytes_of(const struct pinned_pool *entry) {
    return entry->count * host_buffer_span(entry->slot_size);
}

static void discard(struct pinned_pool *entry) {
    struct pinned_memory_usage *usage = &entry->pinned->usage;
    usage->pool_bytes -= bytes_of(entry);
    usage->leased_bytes -= entry->lease ? bytes_of(entry) : 0;
    if (entry->pool)
        pool_destroy(entry->pool);
    free(entry);
}

/* Frees pools for jobs in which every slot is free: always the retired pools, with `unused` also
 * those not used since the last sweep, and with `all` every one. */
static bool free_idle_pools(struct pinned_memory *pinned, bool unused, bool all) {
    size_t before = pinned->usage.pool_bytes;
    for (struct pinned_pool **link = &pinned->entries; *link;) {
        struct pinned_pool *entry = *link;
        const struct pool *pool = entry->pool;
        if (pool->free_count == pool->count && (all || pool->retired || (unused && !entry->used))) {
            *link = entry->next;
            discard(entry);
        } else {
            entry->used &= !unused;
            link = &entry->next;
        }
    }
    return pinned->usage.pool_bytes < before;
}

void pinned_memory_destroy(struct pinned_memory *pinned) {
    pinned->on_pinned = NULL;
    free_idle_pools(pinned, true, true);
    if (pinned->failed)
        discard(pinned->failed);
    pinned->failed = NULL;
    if (!pinned->growing)
        free(pinned);
}

static void pin(uv_work_t *work) {
    struct pinned_pool *entry = work->data;
    struct watchdog_timer *timer = watchdog_begin("pinning memory", WATCHDOG_LONG);
    if (entry->count)
        entry->pool = pool_create(entry->pinned->device, entry->slot_size, entry->count,
                                  entry->lease, &entry->message);
    watchdog_end(timer);
}

static struct pinned_pool *begin_pool(struct pinned_memory *pinned, size_t slot_size, size_t count,
                                      struct lease *lease) {
    struct pinned_pool *entry = must(malloc(sizeof *entry));
    *entry = (struct pinned_pool){
        NULL, pinned, lease, true, .work.data = entry, .slot_size = slot_size, .count = count};
    pinned->usage.pool_bytes += bytes_of(entry);
    pinned->usage.leased_bytes += lease ? bytes_of(entry) : 0;
    return entry;
}

static size_t count_within(size_t bytes, size_t slot_size) {
    return MAX(1, MIN(bytes / host_buffer_span(slot_size), SLOTS_MAX));
}

/* Pools for jobs */

static void after_growing(uv_work_t *work, int status) {
    (void)status;
    struct pinned_pool *entry = work->data, **link = &entry->pinned->entries;
    struct pinned_memory *pinned = entry->pinned;
    bool is_new_size = entry->pool;
    for (; *link; link = &(*link)->next)
        is_new_size &= (*link)->slot_size != entry->slot_size;
    *(entry->pool ? link : &pinned->failed) = entry;
    pinned->growing = NULL;
    if (is_new_size)
        error_set(&entry->message, "pinned slots of %s", size_text(entry->slot_size).text);
    if (pinned->on_pinned)
        pinned->on_pinned(pinned->context, is_new_size ? entry->message.text : NULL);
    else
        pinned_memory_destroy(pinned);
}

bool pinned_memory_check_fit(const struct pinned_memory *pinned, size_t bytes,
                             struct error *error) {
    return bytes <= pinned->memory / 2 ||
           FAIL(error,
                "it needs slots of %s, and frames and results may use half of --memory, %s; raise "
                "--memory to %s",
                size_text(bytes).text, size_text(pinned->memory / 2).text,
                size_text(round_up(2 * bytes, 1 << 20)).text);
}

static enum supply grow(struct pinned_memory *pinned, size_t slot_size, bool urgent,
                        struct error *error) {
    if (pinned->failed) {
        bool ours = pinned->failed->slot_size == slot_size;
        *error = pinned->failed->message;
        discard(pinned->failed);
        pinned->failed = NULL;
        if (ours)
            return SUPPLY_NEVER;
    }
    if (pinned->growing)
        return SUPPLY_LATER;
    size_t count = count_within(MIN(POOL_BYTES, pinned->memory / POOL_SHARE), slot_size);
    bool over_budget = pinned->other_bytes(pinned->context) + pinned->usage.pool_bytes +
                           count * host_buffer_span(slot_size) >
                       pinned->memory;
    if (over_budget && !urgent)
        return SUPPLY_LATER;
    free_idle_pools(pinned, false, over_budget);
    pinned->growing = begin_pool(pinned, slot_size, count, NULL);
    uv_queue_work(pinned->loop, &pinned->growing->work, pin, after_growing);
    return SUPPLY_LATER;
}

enum supply pinned_memory_take(struct pinned_memory *pinned, size_t size, bool urgent,
                               struct slot **slot, struct error *error) {
    size_t slot_size = size_class(size);
    for (struct pinned_pool *entry = pinned->entries; entry; entry = entry->next) {
        struct pool *pool = entry->pool;
        if (pool->free && !pool->retired && pool->slot_size >= slot_size &&
            pool->slot_size < 2 * slot_size) {
            entry->used = true;
            *slot = pool_take(pool);
            return SUPPLY_READY;
        }
    }
    return grow(pinned, slot_size, urgent, error);
}

bool pinned_memory_sweep(struct pinned_memory *pinned) {
    if (++pinned->jobs < SWEEP_JOBS || uv_now(pinned->loop) < pinned->swept_ms + SWEEP_MS)
        return false;
    pinned->jobs = 0;
    pinned->swept_ms = uv_now(pinned->loop);
    return free_idle_pools(pinned, true, false);
}

void pinned_memory_hold(struct pinned_memory *pinned, struct slot *slot) {
    pinned->usage.held_bytes += slot->account ? 0 : slot_bytes(slot);
    slot->account = &pinned->usage.held_bytes;
}

/* Leases */

static void after_leasing(uv_work_t *work, int status) {
    (void)status;
    struct pinned_pool *entry = work->data;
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

void pinned_memory_lease(struct pinned_memory *pinned, struct lease *lease) {
    size_t half = pinned->memory / 2, left = half - MIN(half, pinned->usage.leased_bytes);
    size_t slot_size = size_class(lease->slot_size);
    bool fits = slot_size <= MAX(left, pinned->memory / SLOTS_MAX / 4);
    struct pinned_pool *entry = begin_pool(
        pinned, slot_size, fits ? count_within(left / LEASE_SHARE, slot_size) : 0, lease);
    if (!fits)
        error_set(&entry->message,
                  "there is no memory for a slot of %s: local producers have half of --memory, of "
                  "which %s is left; raise --memory",
                  size_text(slot_size).text, size_text(left).text);
    uv_queue_work(pinned->loop, &entry->work, pin, after_leasing);
}

const struct slot *pinned_memory_leased_slot(const struct lease *lease, size_t index) {
    const struct pinned_pool *entry = lease->pool;
    return &entry->pool->slots[index];
}

void pinned_memory_end_lease(struct lease *lease) {
    discard(lease->pool);
    lease->pool = NULL;
}

bool pinned_memory_has_pool(const struct pinned_memory *pinned, uint64_t id) {
    const struct pinned_pool *entry = pinned->entries;
    while (entry && entry->pool->region.id != id)
        entry = entry->next;
    return entry;
}

struct pinned_memory_usage pinned_memory_usage(const struct pinned_memory *pinned) {
    return pinned->usage;
}
