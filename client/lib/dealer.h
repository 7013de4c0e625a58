/* A ZeroMQ socket to a daemon's serve endpoint. It never blocks. Only one thread at a time may use
 * it. */
#pragma once

#include <rimlight.h>
#include <zmq.h>

#include "proto/wire/message.h"

struct dealer;

/* Adds the socket's descriptors to the epoll set `events`. The daemon need not be running yet.
 * Destroy `*created` afterwards, even if this fails. */
rim_code dealer_create(const char *address, int events, struct dealer **created,
                       struct error *error);

/* With `linger`, waits briefly for queued messages to be sent. Accepts NULL. */
void dealer_destroy(struct dealer *dealer, bool linger);

/* `text` and then `pixels` follow the message, unless they are NULL. The caller keeps `pixels`. */
void dealer_send(struct dealer *dealer, const struct message *message, const char *text,
                 zmq_msg_t *pixels);

/* The three parts of the next message, valid until the next call, or NULL if there is none. */
zmq_msg_t *dealer_take(struct dealer *dealer);

/* Whether the daemon has closed the connection. Earlier messages can still be read. */
bool dealer_is_lost(struct dealer *dealer);

/* For `return FAIL_AS(RIM_INVALID, error, ...)`. */
#define FAIL_AS(code, ...) (error_set(__VA_ARGS__), code)
