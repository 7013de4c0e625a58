/* A result that a subscriber has received, and the memory that it points to. Only one thread at a
 * time may use it. */
#pragma once

#include "client/lib/connection.h"
#include "client/result/described_result.h"

struct received_result {
    struct described_result described; /* first, so that its pointer can be cast to this struct */
    zmq_msg_t part;
    struct mapping *pool;       /* the pool that holds the pixels, or NULL if `part` holds them */
    uint64_t id;                /* identifies the result in its release record */
    uint64_t connection_number; /* `id` is not valid after a reconnection */
    struct received_result *next;
};

/* Reads a `result` message or record. `chain` is the annotations of the last `chain` message. The
 * caller fills in the names, the chain's text and the losses. */
struct received_result *received_result_create(struct connection *connection,
                                               struct layout_cache *cache,
                                               const struct annotations *chain,
                                               struct incoming *incoming, struct error *error);
void received_result_destroy(struct received_result *received);
