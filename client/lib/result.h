/* A result that a subscriber has received, and the memory that it points to. Only one thread at a
 * time may use it. */
#pragma once

#include "client/lib/connection.h"

struct received_result {
    rim_result result; /* first, so that a pointer to it can be cast to this struct */
    struct result_header header;
    char *text, *chain;
    struct column_names *columns; /* NULL for an image */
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
