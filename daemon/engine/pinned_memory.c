#include "daemon/engine/pinned_memory.h"

#include <stdlib.h>
#include <sys/param.h>

#include "daemon/engine/pool.h"
#include "daemon/engine/watchdog.h"
#include "daemon/loop/workers.h"
#include "kernels/runtime/device_queue.h"
#include "proto/base/quantity.h"

enum {
    POOL_BYTES = 4 << 20, /* the size of a pool for jobs, unless one slot is larger */
    POOL_SHARE = 16,      /* such a pool takes at most 1/16 of the budget */
    SPARE_SHARE = 64,     /* no slot larger than 1/64 of the budget is pinned in advance */
    SLOTS_MAX = 256,
    SWEEP_JOBS = 1000,
    SWEEP_MS = 2000,
    IN_USE_MS = 1000, /* a pool that gave a slot so recently probably serves a running stream */
    KEPT_MS = 60 * 1000,
    PASSED_OVER_MAX = 64, /* more slots than one job takes */
    PINNING_THREADS = 4,
};

struct pinned_pool {
    struct pinned_pool *next;
    struct pinned_memory *pinned;
    struct lease *lease; /* NULL for a pool for jobs */
    size_t slot_size, count;
    uint64_t used_ms;
    const void *stream; /* the one that last took a slot */
    size_t passed_over; /* how many slots that stream has taken elsewhere since */
    bool is_pinning;

    /* A worker thread owns these while it pins or frees the pool. */
    struct task task;
    struct pool *pool; /* NULL if it could not be pinned */
    struct error message;
};

struct pinned_memory {
    uv_loop_t *loop;
    const struct device *device;
    size_t memory;
    void (*on_pinned)(void *context, const char *notice);
    size_t (*other_bytes)(void *context);
    void *context;
    struct workers *workers;
    /* The pools for jobs. The oldest is first, so that those added for a burst become unused. */
    struct pinned_pool *entries;
    struct pinned_memory_usage usage;
    uint64_t jobs, swept_ms;
};

struct pinned_memory *pinned_memory_create(uv_loop_t *loop, const struct device *device,
                                           size_t memory,
                                           void (*on_pinned)(void *context, const char *notice),
                                           size_t (*other_bytes)(void *context), void *context) {
    struct pinned_memory *pinned = must(malloc(sizeof *pinned));
    *pinned = (struct pinned_memory){loop,
                                     device,
                                     memory,
                                     on_pinned,
                                     other_bytes,
                                     context,
                                     workers_create(loop, "pin", PINNING_THREADS)};
    return pinned;
}

static size_t bytes_of(const struct pinned_pool *entry) {
    return entry->count * pool_pitch(entry->pinned->device, entry->slot_size);
}

static void pin(void *context) {
    struct pinned_pool *entry = context;
    struct watchdog_timer *timer = watchdog_begin("pinning memory", WATCHDOG_LONG);
    entry->pool = pool_create(entry->pinned->device, entry->slot_size, entry->count, entry->lease,
                              &entry->message);
    watchdog_end(timer);
}

static void unpin(void *context) {
    struct pinned_pool *entry = context;
    struct watchdog_timer *timer = watchdog_begin("freeing pinned memory", WATCHDOG_LONG);
    if (entry->pool)
        pool_destroy(entry->pool);
    watchdog_end(timer);
}

static struct pinned_pool *begin_pool(struct pinned_memory *pinned, size_t slot_size, size_t count,
                                      struct lease *lease, void (*on_done)(void *entry)) {
    struct pinned_pool *entry = must(malloc(sizeof *entry));
    *entry = (struct pinned_pool){NULL,
                                  pinned,
                                  lease,
                                  slot_size,
                                  count,
                                  .is_pinning = true,
                                  .task = {pin, on_done, entry, lease}};
    pinned->usage.pool_bytes += bytes_of(entry);
    pinned->usage.leased_bytes += lease ? bytes_of(entry) : 0;
    workers_submit(pinned->workers, &entry->task);
    return entry;
}

static void discard(struct pinned_pool *entry) {
    struct pinned_memory_usage *usage = &entry->pinned->usage;
    usage->pool_bytes -= bytes_of(entry);
    usage->leased_bytes -= entry->lease ? bytes_of(entry) : 0;
    entry->task = (struct task){unpin, free, entry};
    workers_submit(entry->pinned->workers, &entry->task);
}

/* Pools for jobs */

/* Why pools are being freed. Each reason includes those before it. */
enum cleaning { FOR_RETIREMENT, FOR_DISUSE, FOR_BUDGET, FOR_EXIT };

/* A slow stream keeps its pools, however many jobs other streams have meanwhile. */
static bool should_free(const struct pinned_pool *entry, enum cleaning reason) {
    uint64_t unused_ms = uv_now(entry->pinned->loop) - entry->used_ms;
    bool is_disused = unused_ms > (entry->passed_over > PASSED_OVER_MAX ? SWEEP_MS : KEPT_MS);
    return (entry->pool && entry->pool->retired) || (reason >= FOR_DISUSE && is_disused) ||
           (reason >= FOR_BUDGET &&
            (unused_ms > IN_USE_MS || entry->passed_over > PASSED_OVER_MAX ||
             entry->slot_size > POOL_BYTES)) ||
           reason == FOR_EXIT;
}

/* Only pools in which no slot is taken can be freed. Returns whether any was. */
static bool free_idle_pools(struct pinned_memory *pinned, enum cleaning reason) {
    size_t before = pinned->usage.pool_bytes;
    for (struct pinned_pool **link = &pinned->entries; *link;) {
        struct pinned_pool *entry = *link;
        const struct pool *pool = entry->is_pinning ? NULL : entry->pool;
        bool is_idle = !entry->is_pinning && (!pool || pool->free_count == pool->count);
        if (is_idle && should_free(entry, reason)) {
            *link = entry->next;
            discard(entry);
        } else {
            link = &entry->next;
        }
    }
    return pinned->usage.pool_bytes < before;
}

void pinned_memory_destroy(struct pinned_memory *pinned) {
    pinned->on_pinned = NULL;
    free_idle_pools(pinned, FOR_EXIT);
    if (pinned->entries) /* they are being pinned, and the last of them calls this again */
        return;
    workers_destroy(pinned->workers);
    free(pinned);
}

static void after_growing(void *context) {
    struct pinned_pool *entry = context;
    struct pinned_memory *pinned = entry->pinned;
    entry->is_pinning = false;
    entry->used_ms = uv_now(pinned->loop);
    bool is_new_size = entry->pool;
    for (const struct pinned_pool *other = pinned->entries; other; other = other->next)
        is_new_size &= other == entry || other->slot_size != entry->slot_size;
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

/* One pool of each size is pinned at a time, so small frames never wait for the pool of large ones.
 */
static enum supply grow(struct pinned_memory *pinned, size_t slot_size, bool urgent,
                        struct error *error) {
    for (struct pinned_pool **link = &pinned->entries; *link; link = &(*link)->next) {
        struct pinned_pool *entry = *link;
        if (entry->slot_size == slot_size && entry->is_pinning)
            return SUPPLY_LATER;
        if (entry->slot_size == slot_size && !entry->pool) {
            *error = entry->message;
            *link = entry->next;
            discard(entry);
            return SUPPLY_NEVER;
        }
    }
    size_t pitch = pool_pitch(pinned->device, slot_size);
    size_t count = MAX(1, MIN(MIN(POOL_BYTES, pinned->memory / POOL_SHARE) / pitch, SLOTS_MAX));
    bool over_budget =
        pinned->other_bytes(pinned->context) + pinned->usage.pool_bytes + count * pitch >
        pinned->memory;
    if (over_budget && !urgent)
        return SUPPLY_LATER;
    free_idle_pools(pinned, over_budget ? FOR_BUDGET : FOR_RETIREMENT);
    struct pinned_pool **end = &pinned->entries;
    while (*end)
        end = &(*end)->next;
    *end = begin_pool(pinned, slot_size, count, NULL, after_growing);
    return SUPPLY_LATER;
}

static bool can_supply(const struct pinned_pool *entry, size_t slot_size) {
    const struct pool *pool = entry->is_pinning ? NULL : entry->pool;
    return pool && pool->free && !pool->retired && pool->slot_size >= slot_size &&
           pool->slot_size < 2 * slot_size;
}

/* Pinning takes milliseconds, so the next pool is pinned while half a pool's slots are still free.
 * The pools that hold those slots count as used. */
static void keep_spare_slots(struct pinned_memory *pinned, struct pinned_pool *first,
                             size_t slot_size) {
    size_t wanted = divide_up(first->count, 2), spare = 0;
    for (struct pinned_pool *entry = first; entry && spare < wanted; entry = entry->next) {
        if (!can_supply(entry, slot_size))
            continue;
        spare += entry->pool->free_count;
        entry->used_ms = first->used_ms;
        entry->stream = first->stream;
        entry->passed_over = 0;
    }
    if (spare < wanted && slot_size <= pinned->memory / SPARE_SHARE)
        grow(pinned, slot_size, false, &(struct error){""});
}

enum supply pinned_memory_take(struct pinned_memory *pinned, size_t size, const void *stream,
                               bool urgent, struct slot **slot, struct error *error) {
    size_t slot_size = size_class(size);
    for (struct pinned_pool *entry = pinned->entries; entry; entry = entry->next)
        entry->passed_over += entry->stream == stream;
    for (struct pinned_pool *entry = pinned->entries; entry; entry = entry->next) {
        if (can_supply(entry, slot_size)) {
            entry->used_ms = uv_now(pinned->loop);
            entry->stream = stream;
            entry->passed_over = 0;
            *slot = pool_take(entry->pool);
            keep_spare_slots(pinned, entry, slot_size);
            return SUPPLY_READY;
        }
    }
    return grow(pinned, slot_size, urgent, error);
}

bool pinned_memory_has_slot(const struct pinned_memory *pinned, size_t size) {
    const struct pinned_pool *entry = pinned->entries;
    while (entry && !can_supply(entry, size_class(size)))
        entry = entry->next;
    return entry;
}

bool pinned_memory_sweep(struct pinned_memory *pinned) {
    if (++pinned->jobs < SWEEP_JOBS || uv_now(pinned->loop) < pinned->swept_ms + SWEEP_MS)
        return false;
    pinned->jobs = 0;
    pinned->swept_ms = uv_now(pinned->loop);
    return free_idle_pools(pinned, FOR_DISUSE);
}

void pinned_memory_hold(struct pinned_memory *pinned, struct slot *slot) {
    pinned->usage.held_bytes += slot->account ? 0 : slot_bytes(slot);
    slot->account = &pinned->usage.held_bytes;
}

/* Leases */

static void after_leasing(void *context) {
    struct pinned_pool *entry = context;
    struct lease *lease = entry->lease;
    if (!entry->pool) {
        struct error refusal = entry->message;
        discard(entry);
        lease->on_granted(lease->context, &refusal);
        return;
    }
    lease->region = &entry->pool->region;
    lease->pool = entry;
    lease->on_granted(lease->context, NULL);
}

struct slot_shape pinned_memory_slot_shape(const struct pinned_memory *pinned, size_t frame_bytes) {
    size_t size = size_class(frame_bytes);
    return (struct slot_shape){size, pool_pitch(pinned->device, size)};
}

void pinned_memory_lease(struct pinned_memory *pinned, struct lease *lease) {
    begin_pool(pinned, lease->shape.size, lease->count, lease, after_leasing);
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
    while (entry && (entry->is_pinning || !entry->pool || entry->pool->region.id != id))
        entry = entry->next;
    return entry;
}

struct pinned_memory_usage pinned_memory_usage(const struct pinned_memory *pinned) {
    return pinned->usage;
}
