/* A producer's buffers. They are slots of the pool that it has reserved or, without a pool, on the
 * heap. A buffer stays valid after its pool is replaced. Only one thread at a time may use them. */
#pragma once

#include <zmq.h>

#include "client/lib/mapping.h"
#include "proto/wire/header.h"
#include "proto/wire/message.h"

/* Initialize it to zeros. */
struct slots {
    struct mapping *pool; /* or NULL */
    size_t size, pitch, count;
    bool *taken;
    size_t free_count;
    size_t next; /* slots are used in order, because adjacent frames can share an upload */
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

/* Replaces the pool by the one that a `reserved` message describes, or by none if `pool` is NULL.
 */
void slots_reset(struct slots *slots, struct mapping *pool, const struct message *reserved);

/* Takes a free slot, which must exist. Without a pool it allocates on the heap, and returns NULL if
 * memory runs out. */
struct buffer *buffer_create(struct slots *slots, size_t size);

/* Copies the pixels to where buffer_create would put them now. */
bool buffer_move(struct buffer *buffer, struct slots *slots);

void buffer_destroy(struct buffer *buffer, struct slots *slots);
