#include "client/record/stream_mark.h"

#include "client/common/json_lookup.h"
#include "client/common/remote.h"

struct stream_mark stream_mark_of(json_object *status, const struct name *stream) {
    json_object *found = remote_find(status, "/streams", stream->text);
    uint64_t arrived = count_at(found, "/frames/received");
    return (struct stream_mark){value_at(found, "/last_frame"), count_at(found, "/last_frame"),
                                count_at(found, "/restarts"), arrived,
                                arrived - count_at(found, "/frames/in_flight")};
}

uint64_t stream_mark_distance(const struct stream_mark *earlier, const struct stream_mark *later) {
    return earlier->has_frame && later->has_frame && later->last_frame >= earlier->last_frame
               ? later->last_frame - earlier->last_frame
               : UINT64_MAX;
}
