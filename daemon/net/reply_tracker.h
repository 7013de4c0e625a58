/* The requests to a REP peer, and its replies. One request is open at a time. Otherwise results
 * would pile up in the peer, and those on their way at our stop would be lost to the reset that its
 * next reply draws. A peer that has restarted owes no reply, so a silence permits one more request.
 * Start with all zeros. */
#pragma once

#include "proto/base/quantity.h"

enum { REPLY_TIMEOUT_MS = 3000 };

struct reply_tracker {
    uint64_t requests, replies;
    bool is_open;          /* the last request has no reply */
    bool is_final_attempt; /* and it followed a silence during a stop, so no other may */
};

/* For the next request's envelope, which a REP socket returns with the reply. */
struct numeral reply_tracker_next_label(const struct reply_tracker *tracker);

void reply_tracker_add_request(struct reply_tracker *tracker, bool stopping);
void reply_tracker_add_reply(struct reply_tracker *tracker, const void *label, size_t size);
