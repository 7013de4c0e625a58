#include "client/lib/buffer.h"

#include <stdlib.h>
#include <string.h>

struct slot_pool {
    struct slot_pool *next;
    struct mapping *mapping;
    size_t count, free_count;
    bool is_recalled;
    bool taken[];
};

void slots_add(struct slots *slots, struct mapping *pool, const struct message *reserved) {
    size_t count = reserved->slots;
    struct slot_pool **end = &slots->pools;
    while (*end)
        end = &(*end)->next;
    *end = must(calloc(1, sizeof **end + count * sizeof *(*end)->taken));
    **end = (struct slot_pool){NULL, mapping_share(pool), count, count};
    slots->size = reserved->size;
    slots->pitch = reserved->pitch;
    slots->count += count;
    slots->free_count += count;
}

static void stop_using(struct slots *slots, struct slot_pool *pool) {
    if (pool->is_recalled)
        return;
    pool->is_recalled = true;
    slots->count -= pool->count;
    slots->free_count -= pool->free_count;
}

void slots_recall(struct slots *slots, uint64_t id) {
    for (struct slot_pool *pool = slots->pools; pool; pool = pool->next)
        if (pool->mapping->id == id)
            stop_using(slots, pool);
}

uint64_t slots_remove_pool(struct slots *slots, bool any) {
    struct slot_pool **link = &slots->pools, *pool = NULL;
    while ((pool = *link) && !any && (!pool->is_recalled || pool->free_count < pool->count))
        link = &pool->next;
    if (!pool)
        return 0;
    uint64_t id = pool->mapping->id;
    stop_using(slots, pool);
    *link = pool->next;
    mapping_release(pool->mapping);
    free(pool);
    slots->next_pool = NULL;
    slots->size = slots->pools ? slots->size : 0;
    return id;
}

static struct slot_pool *pool_of(const struct slots *slots, const struct buffer *buffer) {
    struct slot_pool *pool = slots->pools;
    while (pool && pool->mapping != buffer->pool)
        pool = pool->next;
    return pool;
}

bool slots_hold(const struct slots *slots, const struct buffer *buffer) {
    return pool_of(slots, buffer);
}

static void take_slot(struct slots *slots, struct buffer *buffer) {
    bool starts_again = slots->free_count-- == slots->count || !slots->next_pool;
    struct slot_pool *pool = starts_again ? slots->pools : slots->next_pool;
    size_t index = starts_again ? 0 : slots->next;
    while (index == pool->count || pool->is_recalled || pool->taken[index]) {
        if (++index < pool->count)
            continue;
        pool = pool->next ? pool->next : slots->pools;
        index = 0;
    }
    pool->taken[index] = true;
    pool->free_count--;
    slots->next_pool = pool;
    slots->next = index + 1;
    buffer->pool = mapping_share(pool->mapping);
    buffer->pixels = pool->mapping->base + index * slots->pitch;
}

static bool allocate_pixels(struct buffer *buffer, struct slots *slots) {
    if (zmq_msg_init_size(&buffer->part, slots->pools ? 0 : buffer->size) != 0)
        return false;
    if (slots->pools)
        take_slot(slots, buffer);
    else
        buffer->pixels = zmq_msg_data(&buffer->part);
    return true;
}

static void free_pixels(struct buffer *buffer, struct slots *slots) {
    struct slot_pool *pool = pool_of(slots, buffer);
    if (pool) {
        pool->taken[(size_t)(buffer->pixels - buffer->pool->base) / slots->pitch] = false;
        pool->free_count++;
        slots->free_count += !pool->is_recalled;
    }
    mapping_release(buffer->pool);
    zmq_msg_close(&buffer->part);
}

struct buffer *buffer_create(struct slots *slots, size_t size) {
    struct buffer *buffer = must(calloc(1, sizeof *buffer));
    buffer->size = size;
    if (allocate_pixels(buffer, slots))
        return buffer;
    free(buffer);
    return NULL;
}

bool buffer_move(struct buffer *buffer, struct slots *slots) {
    struct buffer moved = {.size = buffer->size};
    if (!allocate_pixels(&moved, slots))
        return false;
    memcpy(moved.pixels, buffer->pixels, buffer->size);
    free_pixels(buffer, slots);
    zmq_msg_init(&buffer->part);
    zmq_msg_move(&buffer->part, &moved.part);
    buffer->pool = moved.pool;
    buffer->pixels = moved.pool ? moved.pixels : zmq_msg_data(&buffer->part);
    return true;
}

void buffer_destroy(struct buffer *buffer, struct slots *slots) {
    free_pixels(buffer, slots);
    header_clear(&buffer->header);
    free(buffer);
}
