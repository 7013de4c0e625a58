/* A producer's memory: slots of the pool that it has reserved or, without one, the heap. A buffer
 * outlasts its pool. One thread at a time. */
#pragma once

#include <zmq.h>

#include "client/lib/mapping.h"
#include "proto/wire/header.h"
#include "proto/wire/message.h"

/* Start with all zeros. */
struct slots {
    struct mapping *pool; /* or NULL */
    size_t size, pitch, count;
    bool *taken;
    size_t free_count;
    size_t next; /* they are used in turn, as frames that lie side by side can share an upload */
};

/* One frame, from its acquisition to its ack. */
struct buffer {
    char *pixels;
    size_t size;
    struct mapping *pool; /* else they are in `part` */
    zmq_msg_t part;

    struct buffer *next;
    uint64_t index;
    struct header header;
};

/* Takes the pool of a `reserved` message in place of the last one. With NULL, has none. */
void slots_reset(struct slots *slots, struct mapping *pool, const struct message *reserved);

/* In a free slot, of which there must be one, or else if there is no pool on the heap. NULL if that
 * is full. */
struct buffer *buffer_create(struct slots *slots, size_t size);

/* Copies the pixels to where buffer_create would put them now. */
bool buffer_move(struct buffer *buffer, struct slots *slots);

void buffer_destroy(struct buffer *buffer, struct slots *slots);
