#include "daemon/streams/stream_table.h"

static struct stream **find_place(struct stream_table *stream_table, uint64_t now_ns) {
    if (stream_table->count < STREAMS_MAX)
        return &stream_table->streams[stream_table->count++];
    struct stream **place = NULL;
    for (size_t i = 0; i < stream_table->count; i++) {
        const struct stream *stream = stream_table->streams[i];
        if (stream_is_idle(stream, now_ns) &&
            (!place || stream->last_arrival_ns < (*place)->last_arrival_ns))
            place = &stream_table->streams[i];
    }
    if (place)
        stream_destroy(*place);
    return place;
}

struct stream *stream_table_find(const struct stream_table *stream_table, const struct name *name) {
    for (size_t i = 0; i < stream_table->count; i++)
        if (name_equal(&stream_table->streams[i]->name, name))
            return stream_table->streams[i];
    return NULL;
}

struct stream *stream_table_add(struct stream_table *stream_table, const struct name *name,
                                struct stream_rule rule, uint64_t now_ns) {
    struct stream **place = find_place(stream_table, now_ns);
    return place ? *place = stream_create(name, rule, stream_table->queue_bytes) : NULL;
}

void stream_table_clear(struct stream_table *stream_table) {
    while (stream_table->count)
        stream_destroy(stream_table->streams[--stream_table->count]);
}
