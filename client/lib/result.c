#include "client/lib/result.h"

#include <stdlib.h>
#include <string.h>

#include "proto/base/copier.h"

static bool read_message(struct received_result *received, struct incoming *incoming,
                         struct error *error) {
    received->described.header_text = must(strndup(incoming->text, incoming->text_size));
    zmq_msg_move(&received->part, incoming->pixels);
    received->described.result.pixels = zmq_msg_data(&received->part);
    return result_header_parse(received->described.header_text,
                               strlen(received->described.header_text), &received->described.header,
                               error) &&
           geometry_check_size(&received->described.header.header.geometry,
                               zmq_msg_size(&received->part), error);
}

static bool read_record(struct received_result *received, struct mapping *pool,
                        struct layout_cache *cache, const struct annotations *chain,
                        const struct incoming *incoming, struct error *error) {
    const struct record *record = &incoming->record;
    if (!pool || record->offset > pool->size || record->size > pool->size - record->offset)
        return FAIL(error, "its pixels are not in a mapped pool");
    received->pool = mapping_share(pool);
    received->id = record->id;
    received->described.result.pixels = pool->base + record->offset;
    return record_read_result(cache, record, incoming->text, chain, &received->described.header,
                              error);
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
    described_result_fill(&received->described);
    return received;
}

void received_result_destroy(struct received_result *received) {
    described_result_clear(&received->described);
    zmq_msg_close(&received->part);
    mapping_release(received->pool);
    free(received);
}

const char *rim_result_header(const rim_result *result) {
    return described_result_header((struct described_result *)result);
}

void rim_result_copy(const rim_result *result, void *target) {
    copier_copy(target, result->pixels, result->size);
}
