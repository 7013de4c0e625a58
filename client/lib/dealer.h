/* A ZeroMQ socket to a daemon's serve endpoint. It never waits. One thread at a time. */
#pragma once

#include <rimlight.h>
#include <zmq.h>

#include "proto/wire/message.h"

struct dealer;

/* Its descriptors join the epoll set `events`. The daemon need not be there yet. Destroy `*created`
 * afterwards, whatever this returns. */
rim_code dealer_create(const char *address, int events, struct dealer **created,
                       struct error *error);

/* With `linger`, what was sent has a moment to leave. Takes NULL. */
void dealer_destroy(struct dealer *dealer, bool linger);

/* `text` and then `pixels` follow the message, where they are not NULL. `pixels` is only shared. */
void dealer_send(struct dealer *dealer, const struct message *message, const char *text,
                 zmq_msg_t *pixels);

/* The three parts of the next message, which last until the next call, or NULL. */
zmq_msg_t *dealer_take(struct dealer *dealer);

/* Whether the daemon has closed the connection. What it sent before can still be taken. */
bool dealer_is_lost(struct dealer *dealer);

/* For `return FAIL_AS(RIM_INVALID, error, ...)`. */
#define FAIL_AS(code, ...) (error_set(__VA_ARGS__), code)
