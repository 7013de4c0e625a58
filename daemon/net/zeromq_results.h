/* Sends a result's pixels on a ZeroMQ socket without copying them. */
#pragma once

#include "daemon/net/loans.h"
#include "daemon/net/result.h"
#include "daemon/net/socket.h"

/* Sends the pixels as the last part of the message that was begun on `socket`. It takes over the
 * caller's reference, and counts the result in `account` until libzmq has sent it. With `as_bgr`, a
 * colour image is sent from a copy whose channels are reversed. */
void zeromq_send_result(struct result *result, bool as_bgr, struct socket *socket,
                        struct loans *loans, struct byte_account *account);
