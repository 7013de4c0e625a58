#include "daemon/streams/stream_table.h"

static struct stream **find_place(struct stream_table *table, uint64_t now_ns) {
    if (table->count < STREAMS_MAX)
        return &table->streams[table->count++];
    struct stream **place = NULL;
    for (size_t i = 0; i < table->count; i++) {
        const struct stream *stream = table->streams[i];
        if (stream_is_idle(stream, now_ns) &&
            (!place || stream->last_arrival_ns < (*place)->last_arrival_ns))
            place = &table->streams[i];
    }
    if (place)
        stream_destroy(*place);
    return place;
}

struct stream *stream_table_find(const struct stream_table *table, const struct name *name) {
    for (size_t i = 0; i < table->count; i++)
        if (name_equal(&table->streams[i]->name, name))
            return table->streams[i];
    return NULL;
}

struct stream *stream_table_add(struct stream_table *table, const struct name *name,
                                struct stream_rule rule, uint64_t now_ns) {
    struct stream **place = find_place(table, now_ns);
    if (!place)
        return NULL;
    *place = stream_create(name, rule, table->queue_bytes);
    return *place;
}

size_t stream_table_state_bytes(const struct stream_table *table) {
    size_t bytes = 0;
    for (size_t i = 0; i < table->count; i++)
        bytes += stream_state_bytes(table->streams[i]);
    return bytes;
}

void stream_table_clear(struct stream_table *table) {
    while (table->count)
        stream_destroy(table->streams[--table->count]);
}
