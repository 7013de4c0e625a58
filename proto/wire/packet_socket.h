/* Sends and receives one packet on a Unix socket, with at most one descriptor. The calls never
 * block. Any thread may call. */
#pragma once

#include <sys/types.h>

#include "proto/base/base.h"

/* `passed` is a descriptor, which stays the caller's, or -1. Returns false if the socket is full.
 * If the peer has disconnected, the packet is discarded. */
bool packet_socket_send(int socket, const void *bytes, size_t size, int passed);

enum { PACKET_CLOSED = 0, PACKET_NONE = -1, PACKET_TOO_LONG = -2 };

/* Returns the packet's size, or one of the values above. `passed` gets the descriptor that came
 * with it, which the caller closes, or -1. */
ssize_t packet_socket_receive(int socket, void *bytes, size_t capacity, int *passed);
