#include "client/lib/result.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "proto/value/table.h"

static bool read_message(struct received_result *received, struct incoming *incoming,
                         struct error *error) {
    received->text = must(strndup(incoming->text, incoming->text_size));
    zmq_msg_move(&received->part, incoming->pixels);
    received->result.pixels = zmq_msg_data(&received->part);
    return result_header_parse(received->text, strlen(received->text), &received->header, error) &&
           geometry_check_size(&received->header.header.geometry, zmq_msg_size(&received->part),
                               error);
}

static bool read_record(struct received_result *received, struct mapping *pool,
                        struct layout_cache *cache, const struct annotations *chain,
                        const struct incoming *incoming, struct error *error) {
    const struct record *record = &incoming->record;
    if (!pool || record->offset > pool->size || record->size > pool->size - record->offset)
        return FAIL(error, "its pixels are not in a mapped pool");
    received->pool = mapping_share(pool);
    received->id = record->id;
    received->result.pixels = pool->base + record->offset;
    return record_read_result(cache, record, incoming->text, chain, &received->header, error);
}

struct received_result *received_result_create(struct connection *connection,
                                               struct layout_cache *cache,
                                               const struct annotations *chain,
                                               struct incoming *incoming, struct error *error) {
    struct received_result *received = must(calloc(1, sizeof *received));
    zmq_msg_init(&received->part);
    if (incoming->kind == INCOMING_RECORD
            ? !read_record(received, connection_pool(connection, incoming->record.pool), cache,
                           chain, incoming, error)
            : !read_message(received, incoming, error)) {
        error_prefix(error, "cannot read a result");
        received_result_destroy(received);
        return NULL;
    }
    const struct header *header = &received->header.header;
    const struct geometry *geometry = &header->geometry;
    const struct annotations *annotations = &received->header.annotations;
    if (is_table(annotations)) {
        received->columns = must(malloc(sizeof *received->columns));
        columns_split(annotations->columns, received->columns);
    }
    received->result = (rim_result){
        .frame = {.width = geometry->width,
                  .height = geometry->height,
                  .channels = geometry->encoding.pixel.channels,
                  .dtype = sample_names[geometry->encoding.pixel.sample],
                  .format = received->columns ? NULL : format_name(&geometry->encoding),
                  .has_number = true,
                  .number = header->frame,
                  .time_ns = header->time_ns,
                  .meta = header->meta},
        .pixels = received->result.pixels,
        .size = geometry_bytes(geometry),
        .received_ns = received->header.received_ns,
        .seq = received->header.seq,
        .revision = received->header.revision,
        .columns = received->columns ? received->columns->names : NULL,
        .unit = annotations->unit,
        .truncated = annotations->truncated,
        .level = annotations->has_level ? annotations->level : NAN,
    };
    return received;
}

void received_result_destroy(struct received_result *received) {
    header_clear(&received->header.header);
    zmq_msg_close(&received->part);
    mapping_release(received->pool);
    free(received->text);
    free(received->chain);
    free(received->columns);
    free(received);
}

const char *rim_result_header(const rim_result *result) {
    struct received_result *received = (struct received_result *)result;
    if (!received->text)
        received->text = result_header_write(&received->header);
    return received->text;
}

int rim_result_column(const rim_result *result, const char *name) {
    const struct received_result *received = (const struct received_result *)result;
    return columns_find(received->header.annotations.columns, name);
}

double rim_result_value(const rim_result *result, size_t row, int column) {
    const struct received_result *received = (const struct received_result *)result;
    const struct geometry *geometry = &received->header.header.geometry;
    if (!result->columns || row >= (size_t)geometry->height || column < 0 ||
        column >= geometry->width)
        return NAN;
    return table_cell(geometry, result->pixels, (int)row, column);
}
