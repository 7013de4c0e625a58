#include "daemon/engine/pool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "proto/base/quantity.h"

/* The seals keep a client from truncating the file under us, and from writing to results. */
static bool map(struct pool *pool, bool writable, struct error *error) {
    size_t size = pool->region.size;
    int seals = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL | (writable ? 0 : F_SEAL_FUTURE_WRITE);
    int file = pool->region.descriptor =
        memfd_create("rimlight-pool", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (file >= 0 && ftruncate(file, (off_t)size) == 0)
        pool->base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file, 0);
    return (pool->base != MAP_FAILED && fcntl(file, F_ADD_SEALS, seals) == 0) ||
           FAIL(error, "cannot map a pool of %s: %s; lower --memory", size_text(size).text,
                strerror(errno));
}

/* Once it is mapped, a GPU's driver has pinned the memory, and takes it as the host's side of a
 * transfer at the link's full speed. A CPU's kernels use the slots themselves. */
static bool pin(struct pool *pool, const struct device *device, struct error *error) {
    cl_int status = CL_SUCCESS;
    if (device->target.cpu) {
        for (size_t i = 0; i < pool->count && status == CL_SUCCESS; i++)
            pool->slots[i].buffer = clCreateBuffer(device->context, CL_MEM_USE_HOST_PTR,
                                                   pool->pitch, pool->slots[i].data, &status);
    } else {
        pool->queue = clCreateCommandQueue(device->context, device->id, 0, &status);
        if (pool->queue)
            pool->pinned = clCreateBuffer(device->context, CL_MEM_USE_HOST_PTR, pool->region.size,
                                          pool->base, &status);
        if (pool->pinned)
            clEnqueueMapBuffer(pool->queue, pool->pinned, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION,
                               0, pool->region.size, 0, NULL, NULL, &status);
    }
    return opencl_check(status, "pin memory for frames", error);
}

struct pool *pool_create(const struct device *device, size_t slot_size, size_t count, bool writable,
                         struct error *error) {
    static atomic_uint_fast64_t pools;
    struct pool *pool = must(calloc(1, sizeof *pool + count * sizeof *pool->slots));
    size_t pitch = pool_pitch(slot_size);
    *pool = (struct pool){
        {++pools, -1, pitch * count}, slot_size, pitch, count, count, .base = MAP_FAILED};
    bool ok = map(pool, writable, error);
    for (size_t i = count; ok && i-- > 0;) {
        pool->slots[i] =
            (struct slot){pool->base + i * pitch, slot_size, .pool = pool, .next = pool->free};
        pool->free = &pool->slots[i];
    }
    if (ok && pin(pool, device, error))
        return pool;
    pool_destroy(pool);
    return NULL;
}

void pool_destroy(struct pool *pool) {
    for (size_t i = 0; i < pool->count; i++)
        if (pool->slots[i].buffer)
            clReleaseMemObject(pool->slots[i].buffer);
    if (pool->pinned) {
        clEnqueueUnmapMemObject(pool->queue, pool->pinned, pool->base, 0, NULL, NULL);
        clFinish(pool->queue);
        clReleaseMemObject(pool->pinned);
    }
    if (pool->queue)
        clReleaseCommandQueue(pool->queue);
    if (pool->base != MAP_FAILED)
        munmap(pool->base, pool->region.size);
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

size_t pool_pitch(size_t slot_size) {
    return round_up(slot_size + SLACK_BYTES, (size_t)getpagesize());
}

size_t size_class(size_t size) {
    size_t step = 16 * (size_t)1024;
    while (8 * step < size)
        step *= 2;
    return round_up(size ? size : 1, step);
}

void *slot_data(const struct slot *slot) {
    return slot->data;
}

size_t slot_bytes(const struct slot *slot) {
    return slot->pool->pitch;
}

const struct region *slot_region(const struct slot *slot) {
    return &slot->pool->region;
}

size_t slot_offset(const struct slot *slot) {
    return (size_t)((char *)slot->data - slot->pool->base);
}

void slot_forfeit(struct slot *slot) {
    slot->pool->retired = true;
}

struct slot *slot_share(struct slot *slot) {
    slot->users++;
    return slot;
}

void slot_release(struct slot *slot) {
    struct pool *pool = slot->pool;
    if (--slot->users)
        return;
    if (slot->account)
        *slot->account -= slot_bytes(slot);
    slot->account = NULL;
    slot->next = pool->free;
    pool->free = slot;
    pool->free_count++;
}
