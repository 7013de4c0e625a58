/* The requests to a REP peer, and its replies. One request is open at a time. Otherwise results
 * would pile up in the peer, and those on their way at our stop would be lost to the reset that its
 * next reply draws. A peer that has restarted owes no reply, so a silence permits one more request.
 * Start with all zeros. */
#pragma once

#include "proto/base/quantity.h"

enum { EXCHANGE_SILENCE_MS = 3000 };

struct exchange {
    uint64_t requests, replies;
    bool is_open;     /* the last request has no reply */
    bool is_last_try; /* and it followed a silence during a stop, so no other may */
};

/* For the next request's envelope, which a REP socket returns with the reply. */
struct numeral exchange_next_label(const struct exchange *exchange);

void exchange_ask(struct exchange *exchange, bool stopping);
void exchange_hear(struct exchange *exchange, const void *label, size_t size);
