#include "client/lib/buffer.h"

#include <stdlib.h>
#include <string.h>

void slots_reset(struct slots *slots, struct mapping *pool, const struct message *reserved) {
    mapping_release(slots->pool);
    free(slots->taken);
    *slots = (struct slots){0};
    if (!pool)
        return;
    *slots = (struct slots){mapping_share(pool),
                            reserved->size,
                            reserved->pitch,
                            reserved->slots,
                            must(calloc(reserved->slots, sizeof *slots->taken)),
                            reserved->slots};
}

static char *take_slot(struct slots *slots) {
    size_t index = slots->free_count-- == slots->count ? 0 : slots->next;
    while (slots->taken[index %= slots->count])
        index++;
    slots->taken[index] = true;
    slots->next = index + 1;
    return slots->pool->base + index * slots->pitch;
}

static bool allocate_pixels(struct buffer *buffer, struct slots *slots) {
    buffer->pool = slots->pool ? mapping_share(slots->pool) : NULL;
    if (zmq_msg_init_size(&buffer->part, buffer->pool ? 0 : buffer->size) != 0)
        return false;
    buffer->pixels = slots->pool ? take_slot(slots) : zmq_msg_data(&buffer->part);
    return true;
}

static void free_pixels(struct buffer *buffer, struct slots *slots) {
    if (buffer->pool && buffer->pool == slots->pool) {
        slots->taken[(size_t)(buffer->pixels - buffer->pool->base) / slots->pitch] = false;
        slots->free_count++;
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
