/* The parts of a local connection that only its own source files use: local_connection.c for the
 * socket, local_frames.c for frames that come in, and local_results.c for results that go out. */
#pragma once

#include <sys/socket.h>

#include "daemon/net/local_connection.h"
#include "daemon/net/quota.h"
#include "proto/wire/channel.h"

enum { LOANS_MAX = 256 };

struct local_connection {
    struct net_context *net;
    struct sender *sender;
    struct local_handler handler;
    struct channel *channel; /* NULL once it is closed */
    bool has_unsent;
    struct ucred peer;
    uv_poll_t poll;
    uv_prepare_t prepare;
    int references; /* the owner and the two libuv handles */

    struct lease lease;
    bool leasing;
    bool *taken; /* for each slot, whether it holds a frame that has not ended */
    struct layout_cache memo;

    struct result *loans[LOANS_MAX]; /* by id */
    size_t borrowed, next_loan;
    struct quota quota;
    uint64_t *pools; /* the ids of the pools that were sent to the client */
    size_t pool_count;
};

/* Returns the open channel, and schedules a flush. The records of one loop iteration share a
 * packet. */
struct channel *local_output(struct local_connection *connection);
void local_send_error(struct local_connection *connection, const struct error *reason);

/* Ends the current lease, and requests a pool with slots of `size` bytes. */
bool local_reserve(struct local_connection *connection, uint64_t size, struct error *error);
void local_end_lease(struct local_connection *connection);
void local_read_frame(struct local_connection *connection, const struct record *record,
                      const char *tail);

/* Ends the loan of a result. Returns false if there is no loan with this id. */
bool local_end_loan(struct local_connection *connection, uint64_t id);
