/* Lends memory to libzmq without a copy. libzmq is done with it on one of its own threads; the
 * owner gets it back on the loop's. */
#pragma once

#include <uv.h>
#include <zmq.h>

struct loans;

struct loan {
    void *data;
    size_t size;
    void (*release)(void *owner);
    void *owner;
};

/* `on_returned` follows the loans that came back in one turn of the loop. */
struct loans *loans_create(uv_loop_t *loop, void (*on_returned)(void *context), void *context);

/* Once every message is closed and libzmq's context has ended. Gives back the last loans. */
void loans_destroy(struct loans *loans);

/* Initialises `part`. The loan ends when the last zmq_msg_copy of it has been sent or closed. */
void loans_lend(struct loans *loans, const struct loan *loan, zmq_msg_t *part);
