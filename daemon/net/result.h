/* A result on its way out. Each endpoint or subscriber has its own, and they share the bytes. */
#pragma once

#include "daemon/net/loans.h"
#include "daemon/net/socket.h"
#include "proto/header.h"

struct result {
    struct topic topic;
    zmq_msg_t header, pixels;
    struct result *next; /* in a backlog */
};

struct result *result_create(const struct result_header *header, const struct loan *pixels,
                             struct loans *loans);
struct result *result_share(struct result *result);
void result_destroy(struct result *result);

size_t result_size(const struct result *result);

/* Ends the message that was begun on `socket` with the header and pixels, and destroys `result`. */
void result_send(struct result *result, struct socket *socket);
