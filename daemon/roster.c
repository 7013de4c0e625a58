#include "daemon/roster.h"

static struct stream **find_place(struct roster *roster, uint64_t now_ns) {
    if (roster->count < STREAMS_MAX)
        return &roster->streams[roster->count++];
    struct stream **place = NULL;
    uint64_t longest_ns = STREAM_IDLE_S * NS_PER_S;
    for (size_t i = 0; i < roster->count; i++) {
        const struct stream *stream = roster->streams[i];
        uint64_t idle_ns = now_ns - stream->last_arrival_ns;
        if (idle_ns >= longest_ns && !tally_in_flight(&stream->frames)) {
            longest_ns = idle_ns;
            place = &roster->streams[i];
        }
    }
    if (place)
        stream_destroy(*place);
    return place;
}

struct stream *roster_find(const struct roster *roster, const struct name *name) {
    for (size_t i = 0; i < roster->count; i++)
        if (name_equal(&roster->streams[i]->name, name))
            return roster->streams[i];
    return NULL;
}

struct stream *roster_enter(struct roster *roster, const struct name *name, uint64_t now_ns) {
    struct stream *known = roster_find(roster, name);
    if (known)
        return known;
    struct stream **place = find_place(roster, now_ns);
    return place ? *place = stream_create(name, roster->overflow, roster->queue_bytes) : NULL;
}

void roster_clear(struct roster *roster) {
    while (roster->count)
        stream_destroy(roster->streams[--roster->count]);
}
