/* A connection to a daemon. It connects to the serve endpoint, switches to the local socket if that
 * belongs to the same daemon, and reconnects after a disconnection. Only one thread at a time may
 * use it. */
#pragma once

#include "client/lib/dealer.h"
#include "client/lib/mapping.h"
#include "proto/wire/record.h"

struct connection;

/* Monotonic nanoseconds. */
struct deadline {
    uint64_t at;
};

/* Does not wait, and does not prepare the descriptor for the caller to wait on. */
#define DEADLINE_PEEK ((struct deadline){0})

struct deadline deadline_after(int timeout_ms);

enum incoming_kind {
    INCOMING_CONNECTED,    /* a new session has started; `message` has the daemon's instance */
    INCOMING_DISCONNECTED, /* the session has ended; `message` is the daemon's bye, if any */
    INCOMING_MESSAGE,
    INCOMING_RECORD,
};

/* The pointers are valid until the next receive. The caller may take `pixels` with zmq_msg_move. */
struct incoming {
    enum incoming_kind kind;
    struct message message;
    struct record record;
    const char *text; /* the record's tail, or the part after the message */
    size_t text_size;
    zmq_msg_t *pixels; /* the part after that, over ZeroMQ */
};

enum use {
    USE_SERVE_ONLY,
    USE_TO_READ, /* pools are mapped read-only */
    USE_TO_WRITE,
};

/* Destroy `*connection` afterwards, even if this fails. */
rim_code connection_create(const char *at, enum use use, struct connection **connection,
                           struct error *error);

/* Sends `bye` and disconnects. Accepts NULL. */
void connection_destroy(struct connection *connection);

/* Follows RIMLIGHT_SPIN, and fails if that or RIMLIGHT_COPY_THREADS has a wrong value. */
rim_code connection_read_environment(struct connection *connection, struct error *error);

/* Whether to wait without sleeping. */
void connection_spin(struct connection *connection, bool spins);

int connection_descriptor(const struct connection *connection);
bool connection_is_local(const struct connection *connection);

/* These never block, and do nothing while disconnected. The arguments are those of dealer_send.
 * connection_put only queues a record, which the next flush or receive sends. */
void connection_send(struct connection *connection, const struct message *message, const char *text,
                     zmq_msg_t *pixels);
void connection_put(struct connection *connection, const struct record *record, const char *tail);
void connection_flush(struct connection *connection);

/* Returns RIM_FAILED for an `error` message, and RIM_DISCONNECTED if the deadline passes while no
 * daemon answers. */
rim_code connection_receive(struct connection *connection, struct deadline deadline,
                            struct incoming *incoming, struct error *error);

/* Whether the next receive has a record without a system call. */
bool connection_has_more(const struct connection *connection);

/* A pool that the daemon has passed, or NULL. The connection owns it. */
struct mapping *connection_pool(const struct connection *connection, uint64_t id);
void connection_forget_pool(struct connection *connection, uint64_t id);

/* For public functions: returns `code`, and copies `cause` to `error` if it is a failure. */
rim_code export_error(rim_code code, const struct error *cause, rim_error *error);

static inline bool is_timeout(rim_code code) {
    return code == RIM_TIMEOUT || code == RIM_DISCONNECTED;
}
