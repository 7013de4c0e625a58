/* Lends memory to libzmq, so that it is sent without a copy. libzmq finishes with the memory on one
 * of its own threads, but `release` is called on the event loop's thread. */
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

/* `on_returned` is called once after all the loans that ended in one loop iteration. */
struct loans *loans_create(uv_loop_t *loop, void (*on_returned)(void *context), void *context);

/* Call it after every message is closed and libzmq's context has ended. It releases the last
 * loans. */
void loans_destroy(struct loans *loans);

/* Initialises `part`. The loan ends when the last zmq_msg_copy of it has been sent or closed. */
void loans_lend(struct loans *loans, const struct loan *loan, zmq_msg_t *part);
