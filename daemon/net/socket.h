/* A ZeroMQ socket on the libuv loop. */
#pragma once

#include <zmq.h>

#include "daemon/net/context.h"

/* Three parts may come before a frame's on the serve endpoint. A ZAP request has seven. */
enum { PARTS_MAX = 3 + MULTIPART_PARTS_MAX };

/* Up to PARTS_MAX parts of a message. `count` is the number of all its parts, which may be
 * larger. */
struct parts {
    zmq_msg_t list[PARTS_MAX];
    size_t count;
};

struct socket;

struct socket_option {
    int name, value;
};

struct socket_handler {
    void *context;
    /* Optional. It may move parts out of the message. */
    void (*on_message)(void *context, struct parts *parts);
    /* Optional. It is called before the event loop sleeps, and returns whether it did any work. */
    bool (*before_sleep)(void *context);
};

/* `endpoint` must outlive the socket. If the socket binds, the endpoint's address is replaced by
 * the bound address, in which a port of * has become a number. The last of `options` has a name of
 * 0. */
struct socket *socket_create(struct net_context *net, struct endpoint *endpoint,
                             const struct socket_option *options,
                             const struct socket_handler *handler, struct error *error);

/* Do not call it from one of the socket's own callbacks. Accepts NULL. */
void socket_destroy(struct socket *socket);

const struct endpoint *socket_endpoint(const struct socket *socket);

void socket_set(struct socket *socket, int name, int value);

/* A paused socket reads nothing, so its peers have to wait. */
void socket_pause(struct socket *socket, bool paused);

/* Passes up to `limit` waiting messages to the handler, even if the socket is paused. */
void socket_drain(struct socket *socket, size_t limit);

/* Makes libzmq check again which peers can take a message. Sending checks this only
 * occasionally. */
void socket_refresh(struct socket *socket);

/* These never block, and they set errno when they return false. Only the first part of a message
 * can fail. socket_send copies the bytes, and socket_send_part leaves `part` empty. */
bool socket_send(struct socket *socket, const void *data, size_t size, bool more);
bool socket_send_part(struct socket *socket, zmq_msg_t *part, bool more);
