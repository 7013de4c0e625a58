/* A connection to a daemon's serve endpoint: the only part of the library that has sockets. One
 * thread at a time. */
#pragma once

#include <rimlight.h>
#include <zmq.h>

#include "proto/message.h"

struct connection;

/* A message from the daemon. The parts last until the next one, unless they are moved out. */
struct incoming {
    struct message message;
    zmq_msg_t *text, *pixels; /* the parts that follow it; empty if there are none */
};

/* Monotonic milliseconds. */
struct deadline {
    int64_t at;
};

struct deadline deadline_after(int timeout_ms);

/* Connects, sends `request`, and waits for the answer. Destroy `*connection` afterwards, whatever
 * this returns. */
rim_code connection_open(const char *at, const struct message *request, enum message_type expected,
                         int timeout_ms, struct connection **connection, struct incoming *answer,
                         struct error *error);

/* Says bye. */
void connection_destroy(struct connection *connection);

/* Never waits. `header` and `pixels` are both NULL, or follow the message; `pixels` is left empty.
 * If the daemon has gone, the next receive tells. */
void connection_send(struct connection *connection, const struct message *message,
                     const char *header, zmq_msg_t *pixels);

/* The next message but pings. The daemon's `error` and `bye` come as failures. */
rim_code connection_receive(struct connection *connection, struct deadline deadline,
                            struct incoming *incoming, struct error *error);

/* For the return of a public function: hands `cause` to the caller unless all is well. */
rim_code conclude(rim_code code, const struct error *cause, rim_error *error);

/* For `return FAIL_AS(RIM_INVALID, error, ...)`. */
#define FAIL_AS(code, ...) (error_set(__VA_ARGS__), code)
