#include "daemon/net/reply_tracker.h"

#include <string.h>

struct numeral reply_tracker_next_label(const struct reply_tracker *tracker) {
    return grouped(tracker->requests + 1);
}

void reply_tracker_add_request(struct reply_tracker *tracker, bool stopping) {
    tracker->requests++;
    tracker->is_final_attempt = stopping && tracker->is_open;
    tracker->is_open = true;
}

void reply_tracker_add_reply(struct reply_tracker *tracker, const void *label, size_t size) {
    struct numeral last = grouped(tracker->requests);
    tracker->replies += tracker->replies < tracker->requests;
    tracker->is_final_attempt = false;
    if (size == strlen(last.text) && memcmp(label, last.text, size) == 0)
        tracker->is_open = false;
}
