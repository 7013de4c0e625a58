/* Carries the packets of a local connection through shared memory, in both directions and without
 * system calls (docs/protocol.md). The other process can write anything there at any time, so each
 * side keeps its own positions, and copies a packet out before it reads it. Only one thread at a
 * time may use a queue. */
#pragma once

#include <stdatomic.h>

#include "proto/base/base.h"

enum { SHARED_QUEUE_BYTES = 256 * 1024 };

/* One direction. Each side's words have a cache line of their own. */
struct shared_direction {
    _Alignas(64) _Atomic uint64_t written; /* bytes since the start */
    _Atomic uint64_t notices;              /* how often the writer has announced a packet */
    _Alignas(64) _Atomic uint64_t read;
    _Alignas(64) _Atomic uint32_t reader_sleeps;
    _Atomic uint32_t writer_sleeps;
    _Alignas(64) char bytes[SHARED_QUEUE_BYTES];
};

struct shared_memory {
    struct shared_direction to_daemon, to_client;
};

/* It comes before each packet. */
struct packet_head {
    uint32_t size;
    uint32_t has_descriptor; /* which has been sent through the socket */
};

/* Start with all zeros. */
struct shared_queue {
    struct shared_memory *memory; /* NULL until it is mapped */
    struct shared_direction *in, *out;
    uint64_t read, written, notices_seen;
};

/* The daemon creates the memory, and gets a descriptor to pass on, or -1. The client maps it. */
int shared_queue_create(struct shared_queue *queue);
bool shared_queue_map(struct shared_queue *queue, int descriptor);
void shared_queue_clear(struct shared_queue *queue);

bool shared_queue_has_space(const struct shared_queue *queue, size_t size);
bool shared_queue_has_packet(const struct shared_queue *queue);

/* There must be space. */
void shared_queue_write(struct shared_queue *queue, struct packet_head head, const void *bytes);

/* There must be a packet. Returns false if it is malformed or has more than `capacity` bytes. */
bool shared_queue_read(struct shared_queue *queue, struct packet_head *head, void *bytes,
                       size_t capacity);

/* Tells the reader that a packet will come so soon that it is better to poll than to sleep. */
void shared_queue_announce(struct shared_queue *queue);

/* Whether a packet has been announced since the last call, and since the last packet. */
bool shared_queue_take_notice(struct shared_queue *queue);

/* Asks the other side for a wake-up after its next packet, and with `for_space` also after its next
 * read. Look at the queue once more afterwards, and only then sleep. */
void shared_queue_ask_for_wake_up(struct shared_queue *queue, bool for_space);

/* After writing or announcing, and after reading: whether the other side has asked to be woken for
 * that. Each request is reported once. */
bool shared_queue_reader_sleeps(struct shared_queue *queue);
bool shared_queue_writer_sleeps(struct shared_queue *queue);
