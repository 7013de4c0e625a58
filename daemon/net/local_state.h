/* The parts of a local connection that only its own source files use: local_connection.c for the
 * socket, local_pools.c for a producer's slots, local_frames.c for frames that come in, and
 * local_results.c for results that go out. */
#pragma once

#include <sys/socket.h>

#include "daemon/loop/poller.h"
#include "daemon/net/arrival_forecast.h"
#include "daemon/net/local_connection.h"
#include "daemon/net/quota.h"
#include "proto/wire/channel.h"

enum { LOANS_MAX = 1024 };

struct producer_pool {
    struct lease lease;
    struct local_connection *connection;
    struct producer_pool *older;
    bool is_recalled;  /* the client has been asked to give it back */
    bool is_abandoned; /* while it was being pinned, so the client never hears of it */
    bool taken[];      /* for each slot, whether it holds a frame that has not ended */
};

/* Start with all zeros. */
struct producer_slots {
    struct slot_shape shape;
    bool is_flexible;
    struct producer_pool *newest;
    size_t count; /* of slots, including those that are being pinned, but not recalled */
    size_t pools_pinning;
    bool awaits_pool;        /* its `reserve` has no answer yet */
    uint64_t wait_end_ms;    /* while that waits for others to give memory back, else 0 */
    uint64_t next_growth_ms; /* after there was no memory to grow */
    bool wants_more;         /* it has asked for more slots, and has sent no frame since */
    bool is_listed;
    struct local_connection *next; /* in the list of all connections that have reserved */
};

struct local_connection {
    struct net_context *net;
    struct sender *sender;
    struct local_handler handler;
    struct channel *channel; /* NULL once it is closed */
    bool has_unsent;
    struct ucred peer;
    uv_poll_t poll;
    uv_prepare_t prepare;
    struct poll_source source;
    int references; /* the owner and the two libuv handles */

    struct producer_slots slots;
    struct layout_cache layout_cache;
    struct arrival_forecast forecast;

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

/* These handle the messages `reserve` and `unreserve`. */
bool local_reserve(struct local_connection *connection, const struct message *message,
                   struct error *error);
bool local_unreserve(struct local_connection *connection, uint64_t id, struct error *error);

/* Adds a pool for a flexible producer if it may have one. Returns whether one is being added. */
bool local_grow(struct local_connection *connection);

/* The pool with this id that the client may use, or NULL. */
struct producer_pool *local_find_pool(const struct local_connection *connection, uint64_t id);

/* Call it once no frame is in flight and no pool is being pinned. */
void local_free_pools(struct local_connection *connection);

void local_read_frame(struct local_connection *connection, const struct record *record,
                      const char *tail);

/* Ends the loan of a result. Returns false if there is no loan with this id. */
bool local_end_loan(struct local_connection *connection, uint64_t id);
