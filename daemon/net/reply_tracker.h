/* Tracks the requests to a REP peer, and its replies. Only one request is open at a time. Otherwise
 * results would accumulate in the peer, and its first reply after the daemon exits would cause a
 * TCP reset that discards them. A peer that has restarted never sends the reply, so after a timeout
 * one more request is allowed. Start with all zeros. */
#pragma once

#include "proto/base/quantity.h"

enum { REPLY_TIMEOUT_MS = 3000 };

struct reply_tracker {
    uint64_t requests, replies;
    bool is_open; /* the last request has no reply */
    /* That request followed a timeout while the daemon was stopping, so no further request is
     * sent. */
    bool is_final_attempt;
};

/* Returns the label for the next request's envelope. A REP socket returns it with the reply. */
struct numeral reply_tracker_next_label(const struct reply_tracker *tracker);

void reply_tracker_add_request(struct reply_tracker *tracker, bool stopping);
void reply_tracker_add_reply(struct reply_tracker *tracker, const void *label, size_t size);
