/* A connection to a daemon that mends itself. It calls the serve endpoint, moves to the local
 * socket if that leads to the same daemon, and begins again when the daemon has gone. One thread at
 * a time. */
#pragma once

#include "client/lib/dealer.h"
#include "client/lib/mapping.h"
#include "proto/wire/record.h"

struct connection;

/* Monotonic nanoseconds. */
struct deadline {
    uint64_t at;
};

struct deadline deadline_after(int timeout_ms);

enum incoming_kind {
    INCOMING_CONNECTED,    /* a daemon has answered, and knows nothing of us; `message` has its
                            * instance
                            */
    INCOMING_DISCONNECTED, /* it has gone, or `message` is its bye */
    INCOMING_MESSAGE,
    INCOMING_RECORD,
};

/* What it points to lasts until the next one, but `pixels` may be moved out. */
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

/* Destroy `*connection` afterwards, whatever this returns. */
rim_code connection_create(const char *at, enum use use, struct connection **connection,
                           struct error *error);

/* Says bye. Takes NULL. */
void connection_destroy(struct connection *connection);

int connection_descriptor(const struct connection *connection);
bool connection_is_local(const struct connection *connection);

/* These never wait, and between an ending and an opening do nothing. The arguments are
 * dealer_send's. A record only waits to be sent until the next flush or receive. */
void connection_send(struct connection *connection, const struct message *message, const char *text,
                     zmq_msg_t *pixels);
void connection_put(struct connection *connection, const struct record *record, const char *tail);
void connection_flush(struct connection *connection);

/* The daemon's `error` comes as RIM_FAILED. Time that runs out without a daemon gives
 * RIM_DISCONNECTED. */
rim_code connection_receive(struct connection *connection, struct deadline deadline,
                            struct incoming *incoming, struct error *error);

/* Whether the next receive has a record without a system call. */
bool connection_has_more(const struct connection *connection);

/* A pool that the daemon has passed, which stays the connection's, or NULL. */
struct mapping *connection_pool(const struct connection *connection, uint64_t id);
void connection_forget_pool(struct connection *connection, uint64_t id);

/* For the return of a public function: hands `cause` to the caller unless all is well. */
rim_code export_error(rim_code code, const struct error *cause, rim_error *error);

static inline bool is_timeout(rim_code code) {
    return code == RIM_TIMEOUT || code == RIM_DISCONNECTED;
}
