/* A result, with all that it points to. One thread at a time. */
#pragma once

#include "client/lib/connection.h"

struct client_loan {
    rim_result result; /* first, so that the loan can be found from it */
    struct result_header header;
    char *text, *chain;
    zmq_msg_t part;
    struct mapping *pool; /* if that is where the pixels are */
    uint64_t id, opening; /* by which the daemon knows it, and on which opening of the connection */
    struct client_loan *next;
};

/* From a `result` message or record. The caller fills in the names, the chain and the losses. */
struct client_loan *loan_create(struct connection *connection, struct layout_memo *memo,
                                struct incoming *incoming, struct error *error);
void loan_destroy(struct client_loan *loan);
