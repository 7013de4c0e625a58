/* The other end of a connection, to which the daemon sends replies. */
#pragma once

#include "daemon/net/local_connection.h"

/* Either a local connection, or a routing id on a ROUTER socket. The peer owns neither pointer. */
struct peer {
    struct local_connection *connection;
    struct socket *socket;
    unsigned char id[255];
    size_t id_size;
    bool delimited; /* an empty part follows the id, as a REQ socket requires */
};

/* `body` is text that follows the message, or NULL. Returns false if the peer has disconnected, or
 * has not read for so long that its queue is full. */
bool peer_send(const struct peer *peer, const struct message *message, const char *body);

/* The same for a ZeroMQ peer only. With `more`, the caller sends the remaining parts. */
bool peer_begin_message(const struct peer *peer, const struct message *message, bool more);
