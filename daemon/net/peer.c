#include "daemon/net/peer.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/net/socket.h"

bool peer_begin_message(const struct peer *peer, const struct message *message, bool more) {
    if (!socket_send(peer->socket, peer->id, peer->id_size, true))
        return false;
    if (peer->delimited)
        socket_send(peer->socket, "", 0, true);
    char *text = message_write(message);
    socket_send(peer->socket, text, strlen(text), more);
    free(text);
    return true;
}

bool peer_send(const struct peer *peer, const struct message *message, const char *body) {
    if (!peer->connection)
        return peer_begin_message(peer, message, body) &&
               (!body || socket_send(peer->socket, body, strlen(body), false));
    local_send(peer->connection, message, body);
    return true;
}
