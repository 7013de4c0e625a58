/* A result, with all that it points to. One thread at a time. */
#pragma once

#include "client/lib/connection.h"

struct received_result {
    rim_result result; /* first, so that the received can be found from it */
    struct result_header header;
    char *text, *chain;
    zmq_msg_t part;
    struct mapping *pool;           /* if that is where the pixels are */
    uint64_t id, connection_number; /* by which the daemon knows it, and on which opening of the
                                       connection */
    struct received_result *next;
};

/* From a `result` message or record. The caller fills in the names, the chain and the losses. */
struct received_result *received_result_create(struct connection *connection,
                                               struct layout_cache *cache,
                                               struct incoming *incoming, struct error *error);
void received_result_destroy(struct received_result *received);
