/* The addresses that the daemon listens on or calls. Any thread may call, each with its own socket.
 */
#pragma once

#include "proto/base/base.h"

/* Checks the form alone: tcp://HOST:PORT or ipc://PATH. */
bool address_check(const char *address, struct error *error);

/* Binds a ZeroMQ socket to a checked address. Unlike zmq_bind, it leaves alone an ipc path that is
 * in use or is no socket. */
bool address_bind(void *socket, const char *address, struct error *error);

/* The same for a Unix socket of packets, open to its owner and group. Returns it, or -1. */
int address_listen(const char *path, struct error *error);

/* The peer need not be there yet. */
bool address_connect(void *socket, const char *address, struct error *error);

/* Removes the file of an ipc address. Call it while the socket is still bound. */
void address_remove(const char *address);
