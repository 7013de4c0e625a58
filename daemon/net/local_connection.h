/* One connection to the local socket. The client writes its frames into a shared-memory pool that
 * it leases from the daemon, and it reads its results directly from the daemon's pools. */
#pragma once

#include "daemon/net/frame.h"
#include "daemon/net/result.h"

struct local_connection;

/* These are called directly from the event loop. */
struct local_handler {
    void *context;
    void (*on_message)(void *context, const struct message *message, const char *body,
                       size_t body_size);
    /* Called after each read: results may have been returned, or the connection may have closed. */
    void (*on_change)(void *context);
};

/* Takes over the socket. Its frames belong to `sender`, which must outlive the connection. */
struct local_connection *local_create(struct net_context *net, int socket, struct sender *sender,
                                      const struct local_handler *handler);

/* Call it when the connection is closed and not busy, and its frames have ended. Accepts NULL. */
void local_destroy(struct local_connection *connection);

bool local_is_open(const struct local_connection *connection);

/* Whether a pool is being allocated for the client. */
bool local_is_busy(const struct local_connection *connection);

/* Whether records are waiting because the client has not read the earlier ones. */
bool local_has_unsent(const struct local_connection *connection);

/* Sends what the socket accepts, and disconnects. The slots of the results that the client still
 * holds are not reused, so their pixels stay valid. */
void local_close(struct local_connection *connection);

size_t local_slot_count(const struct local_connection *connection);

/* Returns the client's process id. */
int local_peer_pid(const struct local_connection *connection);

/* `body` may be NULL. On a closed connection these two do nothing. */
void local_send(struct local_connection *connection, const struct message *message,
                const char *body);
void local_acknowledge(struct local_connection *connection, uint64_t id, enum outcome outcome,
                       const struct error *reason);

/* Wakes the client in advance, because a result for it is about to be finished. */
void local_announce(struct local_connection *connection);

/* Tries again to answer a `reserve` that found no memory. Call it every CLIENT_TICK_MS. */
void local_tick(struct local_connection *connection);

bool local_can_borrow(const struct local_connection *connection);

/* Takes over the caller's reference to the result. Returns false if the result is lost, because the
 * daemon has no descriptor with which to pass its pool. */
bool local_lend(struct local_connection *connection, struct result *result, bool with_extension);
size_t local_borrowed(const struct local_connection *connection);

/* Tells the client which pools have been freed, so that it unmaps them. */
void local_report_freed_pools(struct local_connection *connection);
