/* Lends a result's pixels to libzmq. */
#pragma once

#include "daemon/net/loans.h"
#include "daemon/net/result.h"
#include "daemon/net/socket.h"

/* Ends the message that was begun on `socket` with the pixels. The caller's use of the result
 * passes to libzmq. With `as_bgr`, colour is sent from a copy. */
void zeromq_send_result(struct result *result, bool as_bgr, struct socket *socket,
                        struct loans *loans, struct byte_account *account);
