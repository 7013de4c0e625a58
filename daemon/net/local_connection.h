/* One connection to the `local` socket. Its frames come in a pool that it leases, and results are
 * lent to it where they lie. */
#pragma once

#include "daemon/net/frame.h"
#include "daemon/net/result.h"

struct local_connection;

/* These come straight from the loop. */
struct local_handler {
    void *context;
    void (*on_message)(void *context, const struct message *message, const char *body,
                       size_t body_size);
    /* It has been read from: results may have come back, or it may have closed. */
    void (*on_change)(void *context);
};

/* Takes the socket. The sender, through which its frames go, outlives it. */
struct local_connection *local_create(struct net_context *net, int socket, struct sender *sender,
                                      const struct local_handler *handler);

/* Once it is closed and not busy, and its frames have ended. Takes NULL. */
void local_destroy(struct local_connection *connection);

bool local_is_open(const struct local_connection *connection);

/* Whether a pool is being made for it. */
bool local_is_busy(const struct local_connection *connection);

/* Whether the socket has refused something that it was to send. */
bool local_has_unsent(const struct local_connection *connection);

/* Sends what it can, and hangs up. The results that the client holds keep their pixels. */
void local_close(struct local_connection *connection);

/* The process at the other end. */
int local_peer(const struct local_connection *connection);

/* `body` may be NULL. A closed link takes these, and does nothing. */
void local_send(struct local_connection *connection, const struct message *message,
                const char *body);
void local_acknowledge(struct local_connection *connection, uint64_t id, enum outcome outcome,
                       const struct error *reason);

/* Lending takes over the caller's use of the result. */
bool local_can_borrow(const struct local_connection *connection);
void local_lend(struct local_connection *connection, struct result *result);
size_t local_borrowed(const struct local_connection *connection);

/* Tells the client of the pools that have gone, so that it lets go of their memory. */
void local_report_freed_pools(struct local_connection *connection);
