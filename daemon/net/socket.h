/* A ZeroMQ socket on the libuv loop. */
#pragma once

#include <zmq.h>

#include "daemon/net/context.h"

/* Three parts may come before a frame's on the serve endpoint. A ZAP request has seven. */
enum { PARTS_MAX = 3 + MULTIPART_PARTS_MAX };

/* The first parts of a message, and how many it had. */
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
    /* Optional. May move parts out of the message. */
    void (*on_message)(void *context, struct parts *parts);
    /* Optional: the last chance to send before the loop sleeps. Returns whether it did anything. */
    bool (*before_sleep)(void *context);
};

/* `endpoint` outlives it. Where it binds, its address becomes the one that was bound, with a number
 * for a port of *. `options` end with a name of 0. */
struct socket *socket_create(struct net_context *net, struct endpoint *endpoint,
                             const struct socket_option *options,
                             const struct socket_handler *handler, struct error *error);

/* Not from one of its own callbacks. Takes NULL. */
void socket_destroy(struct socket *socket);

const struct endpoint *socket_endpoint(const struct socket *socket);

void socket_set(struct socket *socket, int name, int value);

/* A paused socket reads nothing, and so pushes back on its peers. */
void socket_pause(struct socket *socket, bool paused);

/* Hands up to `limit` waiting messages to the handler, paused or not. */
void socket_drain(struct socket *socket, size_t limit);

/* Brings libzmq's view of which peers have room up to date; sending does so only now and then. */
void socket_refresh(struct socket *socket);

/* These never block, and set errno where they return false. Only a message's first part can fail.
 * The first copies the bytes; the second leaves `part` empty. */
bool socket_send(struct socket *socket, const void *data, size_t size, bool more);
bool socket_send_part(struct socket *socket, zmq_msg_t *part, bool more);
