/* Where a stream stood at one moment, according to the daemon's status. Any thread may call. */
#pragma once

#include "proto/base/json.h"

struct stream_mark {
    bool has_frame; /* whether any frame had arrived */
    uint64_t last_frame, restarts, arrived, finished;
};

/* All zeros if the status is NULL, or does not have the stream. */
struct stream_mark stream_mark_of(json_object *status, const struct name *stream);

/* Returns how many frames can lie after `earlier` up to and including `later`, by their numbers. It
 * is UINT64_MAX if the numbers do not tell. */
uint64_t stream_mark_distance(const struct stream_mark *earlier, const struct stream_mark *later);
