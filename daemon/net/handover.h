/* Moves the connections that a listening ZeroMQ socket accepts to other ZeroMQ sockets, one for
 * each. libzmq still resolves the address, listens, and speaks the protocol on each connection. */
#pragma once

#include <sys/types.h>

#include "daemon/net/socket.h"

struct handover;

/* Binds `endpoint`; see socket_create. `on_connection` takes over each new descriptor. */
struct handover *handover_create(struct net_context *net, struct endpoint *endpoint,
                                 void (*on_connection)(void *context, int connection),
                                 void *context, struct error *error);

/* Accepts NULL. */
void handover_destroy(struct handover *handover);

/* A connection on its way to a socket of its own. */
struct handed_connection {
    int carrier; /* for the socket's option ZMQ_USE_FD; the socket owns it once it has bound */
    int connection;
    ino_t inode;
};

/* Takes over `connection`, and closes it on failure. */
bool handover_begin(int connection, struct handed_connection *handed);

/* Closes the connection if libzmq has not taken it. Call it while the carrier is still open. */
void handover_cancel(const struct handed_connection *handed);

/* Whether libzmq has closed the connection. This makes a system call. */
bool handover_is_closed(const struct handed_connection *handed);

/* These two are for accept4, and any thread may call them. The first takes over `connection` and
 * returns true if `listener` belongs to a handover. The second returns the connection that a
 * carrier holds, or -1 with errno set to EAGAIN. */
bool handover_divert(int listener, int connection);
int handover_take(int carrier);
