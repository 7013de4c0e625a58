#include "daemon/roster.h"

static struct stream **find_place(struct roster *roster, uint64_t now_ns) {
    if (roster->count < STREAMS_MAX)
        return &roster->streams[roster->count++];
    struct stream **place = NULL;
    for (size_t i = 0; i < roster->count; i++) {
        const struct stream *stream = roster->streams[i];
        if (stream_is_idle(stream, now_ns) &&
            (!place || stream->last_arrival_ns < (*place)->last_arrival_ns))
            place = &roster->streams[i];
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

struct stream *roster_add(struct roster *roster, const struct name *name, struct stream_rule rule,
                          uint64_t now_ns) {
    struct stream **place = find_place(roster, now_ns);
    return place ? *place = stream_create(name, rule, roster->queue_bytes) : NULL;
}

void roster_clear(struct roster *roster) {
    while (roster->count)
        stream_destroy(roster->streams[--roster->count]);
}
