/* Sends a result on a ZeroMQ socket without copying its pixels. */
#pragma once

#include "daemon/net/byte_account.h"
#include "daemon/net/loans.h"
#include "daemon/net/result.h"
#include "daemon/net/socket.h"

/* Sends the parts that come before the pixels in `dialect`. It can fail only if they begin the
 * message. */
bool zeromq_send_header(struct result *result, const struct dialect *dialect,
                        struct socket *socket);

/* Sends the pixels as the last part of the message that was begun on `socket`. The result must last
 * until `release` is called with `owner`, which never happens inside this call. */
void zeromq_lend_pixels(const struct result *result, struct socket *socket, struct loans *loans,
                        void (*release)(void *owner), void *owner);

/* The same, but it takes over the caller's reference, and counts the result in `account` until
 * libzmq has sent it. */
void zeromq_send_result(struct result *result, struct socket *socket, struct loans *loans,
                        struct byte_account *account);
