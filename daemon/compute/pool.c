#include "daemon/compute/pool.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "proto/quantity.h"

struct pool {
    cl_command_queue queue; /* for mapping */
    bool shares_memory;
    char *base;
    size_t pitch;
    struct pool_usage usage;
    size_t alive;
    bool retired;
    struct slot *free;
    struct slot slots[];
};

/* Once it is mapped, a GPU's driver has pinned the memory, and takes it as the host's side of a
 * transfer at the link's full speed. A CPU's kernels use the buffer itself, so it stays unmapped.
 */
static bool pin(struct pool *pool, const struct device *device, struct slot *slot,
                struct error *error) {
    cl_int status = CL_SUCCESS;
    slot->buffer =
        clCreateBuffer(device->context, CL_MEM_USE_HOST_PTR, pool->pitch, slot->data, &status);
    if (slot->buffer && !pool->shares_memory)
        clEnqueueMapBuffer(pool->queue, slot->buffer, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0,
                           pool->pitch, 0, NULL, NULL, &status);
    return opencl_check(status, "pin memory for frames", error);
}

static void free_pool(struct pool *pool) {
    if (pool->queue)
        clReleaseCommandQueue(pool->queue);
    if (pool->base != MAP_FAILED)
        munmap(pool->base, pool->pitch * pool->usage.count);
    free(pool);
}

static void unpin(struct pool *pool, struct slot *slot) {
    if (!slot->buffer)
        return;
    if (!pool->shares_memory) {
        clEnqueueUnmapMemObject(pool->queue, slot->buffer, slot->data, 0, NULL, NULL);
        clFinish(pool->queue);
    }
    clReleaseMemObject(slot->buffer);
    madvise(slot->data, pool->pitch, MADV_REMOVE);
}

static bool map(struct pool *pool, struct error *error) {
    size_t size = pool->pitch * pool->usage.count;
    int file = memfd_create("rimlight-pool", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (file >= 0 && ftruncate(file, (off_t)size) == 0)
        pool->base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (pool->base == MAP_FAILED)
        error_set(error, "cannot map a pool of %s: %s; lower --memory", size_text(size).text,
                  strerror(errno));
    if (file >= 0)
        close(file);
    return pool->base != MAP_FAILED;
}

struct pool *pool_create(const struct device *device, size_t slot_size, size_t count,
                         struct error *error) {
    struct pool *pool = must(calloc(1, sizeof *pool + count * sizeof *pool->slots));
    cl_int status = CL_SUCCESS;
    pool->queue = clCreateCommandQueue(device->context, device->id, 0, &status);
    pool->shares_memory = device->target.cpu;
    pool->base = MAP_FAILED;
    pool->pitch = round_up(slot_size + SLACK_BYTES, (size_t)getpagesize());
    pool->usage = (struct pool_usage){slot_size, count, count};
    pool->alive = count;
    bool ok = opencl_check(status, "make a queue", error) && map(pool, error);
    for (size_t i = count; ok && i-- > 0;) {
        pool->slots[i] = (struct slot){pool->base + i * pool->pitch, slot_size, .pool = pool,
                                       .next = pool->free};
        pool->free = &pool->slots[i];
        ok = pin(pool, device, pool->free, error);
    }
    if (ok)
        return pool;
    for (size_t i = 0; i < count; i++)
        unpin(pool, &pool->slots[i]);
    free_pool(pool);
    return NULL;
}

void pool_open(struct pool *pool, struct ledger *ledger) {
    for (size_t i = 0; i < pool->usage.count; i++)
        pool->slots[i].ledger = ledger;
    ledger->pool_bytes += pool->usage.slot_size * pool->usage.count;
}

static void free_slot(struct pool *pool, struct slot *slot) {
    slot->ledger->copy_bytes -= slot->size;
    unpin(pool, slot);
    pool->alive--;
}

void pool_retire(struct pool *pool) {
    size_t bytes = pool->usage.slot_size * pool->usage.count;
    pool->slots->ledger->pool_bytes -= bytes;
    pool->slots->ledger->copy_bytes += bytes;
    pool->retired = true;
    while (pool->free)
        free_slot(pool, pool_take(pool));
    if (!pool->alive)
        free_pool(pool);
}

struct pool_usage pool_usage(const struct pool *pool) {
    return pool->usage;
}

struct slot *pool_take(struct pool *pool) {
    struct slot *slot = pool->free;
    pool->free = slot->next;
    pool->usage.free--;
    return slot;
}

void slot_keep(struct slot *slot) {
    slot->kept = true;
    slot->pool->usage.kept++;
}

struct slot *slot_copy(const struct slot *slot, size_t size) {
    struct slot *copy = malloc(sizeof *copy + size);
    if (!copy)
        return NULL;
    *copy = (struct slot){memcpy(copy + 1, slot->data, size), size, slot->ledger};
    slot->ledger->copy_bytes += size;
    return copy;
}

void *slot_data(const struct slot *slot) {
    return slot->data;
}

void slot_release(struct slot *slot) {
    struct pool *pool = slot->pool;
    if (!pool) {
        slot->ledger->copy_bytes -= slot->size;
        free(slot);
    } else if (pool->retired) {
        free_slot(pool, slot);
        if (!pool->alive)
            free_pool(pool);
    } else {
        pool->usage.free++;
        pool->usage.kept -= slot->kept;
        slot->kept = false;
        slot->next = pool->free;
        pool->free = slot;
    }
}

size_t size_class(size_t size) {
    size_t step = 64 * (size_t)1024;
    while (8 * step < size)
        step *= 2;
    return round_up(size ? size : 1, step);
}
