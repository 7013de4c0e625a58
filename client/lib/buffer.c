#include "client/lib/buffer.h"

#include <stdlib.h>
#include <string.h>

void slots_reset(struct slots *slots, struct mapping *pool, const struct message *reserved) {
    mapping_leave(slots->pool);
    free(slots->free);
    *slots = (struct slots){0};
    if (!pool)
        return;
    *slots = (struct slots){mapping_share(pool), reserved->size, reserved->pitch, reserved->slots,
                            must(calloc(reserved->slots, sizeof *slots->free))};
    for (size_t i = slots->count; i-- > 0;)
        slots->free[slots->free_count++] = i;
}

static bool place(struct buffer *buffer, struct slots *slots) {
    buffer->pool = slots->pool ? mapping_share(slots->pool) : NULL;
    if (zmq_msg_init_size(&buffer->part, buffer->pool ? 0 : buffer->size) != 0)
        return false;
    buffer->pixels = buffer->pool
                         ? buffer->pool->base + slots->free[--slots->free_count] * slots->pitch
                         : zmq_msg_data(&buffer->part);
    return true;
}

static void vacate(struct buffer *buffer, struct slots *slots) {
    if (buffer->pool && buffer->pool == slots->pool)
        slots->free[slots->free_count++] =
            (size_t)(buffer->pixels - buffer->pool->base) / slots->pitch;
    mapping_leave(buffer->pool);
    zmq_msg_close(&buffer->part);
}

struct buffer *buffer_create(struct slots *slots, size_t size) {
    struct buffer *buffer = must(calloc(1, sizeof *buffer));
    buffer->size = size;
    if (place(buffer, slots))
        return buffer;
    free(buffer);
    return NULL;
}

bool buffer_move(struct buffer *buffer, struct slots *slots) {
    struct buffer moved = {.size = buffer->size};
    if (!place(&moved, slots))
        return false;
    memcpy(moved.pixels, buffer->pixels, buffer->size);
    vacate(buffer, slots);
    zmq_msg_init(&buffer->part);
    zmq_msg_move(&buffer->part, &moved.part);
    buffer->pool = moved.pool;
    buffer->pixels = moved.pool ? moved.pixels : zmq_msg_data(&buffer->part);
    return true;
}

void buffer_destroy(struct buffer *buffer, struct slots *slots) {
    vacate(buffer, slots);
    header_clear(&buffer->header);
    free(buffer);
}
