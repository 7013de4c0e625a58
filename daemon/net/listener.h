/* Listens on the local socket, which is a Unix socket that its owner and group may open. */
#pragma once

#include "daemon/net/context.h"

struct listener;

/* `on_client` takes over each accepted socket. */
struct listener *listener_create(struct net_context *net,
                                 void (*on_client)(void *context, int socket), void *context,
                                 struct error *error);

/* Removes the socket's file. Accepts NULL. */
void listener_destroy(struct listener *listener);
