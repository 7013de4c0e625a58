#include "daemon/engine/pool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "proto/base/quantity.h"

/* The seals prevent a client from truncating the file, and from writing to results. */
static bool map(struct pool *pool, bool writable, struct error *error) {
    size_t size = pool->region.size;
    int seals = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL | (writable ? 0 : F_SEAL_FUTURE_WRITE);
    int file = pool->region.descriptor =
        memfd_create("rimlight-pool", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (file >= 0 && ftruncate(file, (off_t)size) == 0)
        pool->whole.data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    return (pool->whole.data != MAP_FAILED && fcntl(file, F_ADD_SEALS, seals) == 0) ||
           FAIL(error, "cannot map a pool of %s: %s; lower --memory", size_text(size).text,
                strerror(errno));
}

/* MAP_POPULATE and a single munmap would hold the lock of the process's mappings for the whole
 * pool, and the loop would wait for it as soon as it needed memory. So both work a piece at a time.
 */
static void touch_pages(const struct pool *pool) {
    for (size_t at = 0; at < pool->region.size; at += (size_t)getpagesize())
        ((volatile char *)pool->whole.data)[at] = 0;
}

static void unmap(const struct pool *pool) {
    enum { PIECE_BYTES = 2 << 20 };
    for (size_t at = 0; at < pool->region.size; at += PIECE_BYTES)
        munmap((char *)pool->whole.data + at, MIN((size_t)PIECE_BYTES, pool->region.size - at));
}

/* A GPU pins the pool as a whole. A CPU's kernels work on each slot in place. */
static bool pin(struct pool *pool, const struct device *device, struct error *error) {
    if (!device->target.cpu)
        return host_buffer_pin(&pool->whole, device, error);
    for (size_t i = 0; i < pool->count; i++)
        if (!host_buffer_pin(&pool->slots[i].host, device, error))
            return false;
    return true;
}

/* On a GPU no kernel reads past a slot, and a gap between slots would be uploaded with a batch. */
size_t pool_pitch(const struct device *device, size_t slot_size) {
    return device->target.cpu ? host_buffer_span(slot_size)
                              : round_up(slot_size, (size_t)getpagesize());
}

struct pool *pool_create(const struct device *device, size_t slot_size, size_t count, bool writable,
                         struct error *error) {
    static atomic_uint_fast64_t pools;
    struct pool *pool = must(calloc(1, sizeof *pool + count * sizeof *pool->slots));
    size_t pitch = pool_pitch(device, slot_size), used = (count - 1) * pitch + slot_size;
    *pool = (struct pool){{++pools, -1, host_buffer_span(used)},
                          slot_size,
                          pitch,
                          count,
                          count,
                          .whole = {MAP_FAILED, used}};
    bool ok = map(pool, writable, error);
    if (ok)
        touch_pages(pool);
    for (size_t i = count; ok && i-- > 0;) {
        pool->slots[i] = (struct slot){
            {(char *)pool->whole.data + i * pitch, slot_size}, .pool = pool, .next = pool->free};
        pool->free = &pool->slots[i];
    }
    if (ok && pin(pool, device, error))
        return pool;
    pool_destroy(pool);
    return NULL;
}

void pool_destroy(struct pool *pool) {
    for (size_t i = 0; i < pool->count; i++)
        host_buffer_unpin(&pool->slots[i].host);
    host_buffer_unpin(&pool->whole);
    if (pool->whole.data != MAP_FAILED)
        unmap(pool);
    if (pool->region.descriptor >= 0)
        close(pool->region.descriptor);
    free(pool);
}

struct slot *pool_take(struct pool *pool) {
    struct slot *slot = pool->free;
    pool->free = slot->next;
    pool->free_count--;
    slot->users = 1;
    return slot;
}

void *slot_data(const struct slot *slot) {
    return slot->host.data;
}

size_t slot_bytes(const struct slot *slot) {
    return slot->pool->pitch;
}

const struct region *slot_region(const struct slot *slot) {
    return &slot->pool->region;
}

size_t slot_offset(const struct slot *slot) {
    return (size_t)((char *)slot->host.data - (char *)slot->pool->whole.data);
}

void slot_retire(struct slot *slot) {
    slot->pool->retired = true;
}

struct slot *slot_share(struct slot *slot) {
    slot->users++;
    return slot;
}

void slot_release(struct slot *slot) {
    if (!slot || --slot->users)
        return;
    struct pool *pool = slot->pool;
    if (slot->account)
        *slot->account -= slot_bytes(slot);
    slot->account = NULL;
    slot->next = pool->free;
    pool->free = slot;
    pool->free_count++;
}
