/* A producer's buffers. They are slots of the pools that it has reserved or, without a pool, on the
 * heap. A buffer stays valid after its pool is replaced. Only one thread at a time may use them. */
#pragma once

#include <zmq.h>

#include "client/lib/mapping.h"
#include "proto/wire/header.h"
#include "proto/wire/message.h"

struct slot_pool;

/* Initialize it to zeros. The counts leave out pools that the daemon has recalled. */
struct slots {
    struct slot_pool *pools; /* the oldest first, or NULL */
    size_t size, pitch, count, free_count;
    /* Slots are used in order, because adjacent frames can share an upload. */
    struct slot_pool *next_pool;
    size_t next;
};

/* One frame, from its acquisition to its ack. */
struct buffer {
    char *pixels;
    size_t size;
    struct mapping *pool; /* the pool that holds the pixels, or NULL if `part` holds them */
    zmq_msg_t part;

    struct buffer *next;
    uint64_t index;
    struct header header;
};

/* Adds the pool that a `reserved` message describes. */
void slots_add(struct slots *slots, struct mapping *pool, const struct message *reserved);

/* Stops using a pool for new buffers. */
void slots_recall(struct slots *slots, uint64_t id);

/* Removes a pool and returns its id, or 0 if there is none. Unless `any` is set, it takes only a
 * recalled pool without buffers. */
uint64_t slots_remove_pool(struct slots *slots, bool any);

/* Whether the buffer is in one of the pools. */
bool slots_hold(const struct slots *slots, const struct buffer *buffer);

/* Takes a free slot, which must exist. Without a pool it allocates on the heap, and returns NULL if
 * memory runs out. */
struct buffer *buffer_create(struct slots *slots, size_t size);

/* Copies the pixels to where buffer_create would put them now. */
bool buffer_move(struct buffer *buffer, struct slots *slots);

void buffer_destroy(struct buffer *buffer, struct slots *slots);
