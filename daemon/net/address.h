/* Checks, binds and connects addresses. Any thread may call, each with its own socket. */
#pragma once

#include "proto/base/base.h"

/* Checks only the syntax, which is tcp://HOST:PORT or ipc://PATH. */
bool address_check(const char *address, struct error *error);

/* Binds a ZeroMQ socket to a checked address. Unlike zmq_bind, it does not replace a file at an ipc
 * path if that file is in use or is not a socket. */
bool address_bind(void *socket, const char *address, struct error *error);

/* The same for a Unix SOCK_SEQPACKET socket that its owner and group may use. Returns the
 * descriptor, which the caller closes, or -1. */
int address_listen(const char *path, struct error *error);

/* The peer does not have to be listening yet. */
bool address_connect(void *socket, const char *address, struct error *error);

/* Removes the file of an ipc address. Call it while the socket is still bound. */
void address_remove(const char *address);
