#include "client/lib/loan.h"

#include <stdlib.h>
#include <string.h>

static bool read_message(struct client_loan *loan, struct incoming *incoming, struct error *error) {
    loan->text = must(strndup(incoming->text, incoming->text_size));
    zmq_msg_move(&loan->part, incoming->pixels);
    loan->result.pixels = zmq_msg_data(&loan->part);
    return result_header_parse(loan->text, strlen(loan->text), &loan->header, error) &&
           geometry_check_size(&loan->header.header.geometry, zmq_msg_size(&loan->part), error);
}

static bool read_record(struct client_loan *loan, struct mapping *pool, struct layout_memo *memo,
                        const struct incoming *incoming, struct error *error) {
    const struct record *record = &incoming->record;
    if (!pool || record->offset > pool->size || record->size > pool->size - record->offset)
        return FAIL(error, "it lies in no pool that could be mapped");
    loan->pool = mapping_share(pool);
    loan->id = record->id;
    loan->result.pixels = pool->base + record->offset;
    return record_read_result(memo, record, incoming->text, &loan->header, error);
}

struct client_loan *loan_create(struct connection *connection, struct layout_memo *memo,
                                struct incoming *incoming, struct error *error) {
    struct client_loan *loan = must(calloc(1, sizeof *loan));
    zmq_msg_init(&loan->part);
    if (incoming->kind == ARRIVED_RECORD
            ? !read_record(loan, connection_pool(connection, incoming->record.pool), memo, incoming,
                           error)
            : !read_message(loan, incoming, error)) {
        error_prefix(error, "cannot understand a result");
        loan_destroy(loan);
        return NULL;
    }
    const struct header *header = &loan->header.header;
    const struct geometry *geometry = &header->geometry;
    loan->result = (rim_result){
        .frame = {.width = geometry->width,
                  .height = geometry->height,
                  .channels = geometry->encoding.pixel.channels,
                  .dtype = sample_names[geometry->encoding.pixel.sample],
                  .format = format_name(&geometry->encoding),
                  .has_number = true,
                  .number = header->frame,
                  .time_ns = header->time_ns,
                  .meta = header->meta},
        .pixels = loan->result.pixels,
        .size = geometry_bytes(geometry),
        .received_ns = loan->header.received_ns,
        .seq = loan->header.seq,
        .revision = loan->header.revision,
    };
    return loan;
}

void loan_destroy(struct client_loan *loan) {
    header_clear(&loan->header.header);
    zmq_msg_close(&loan->part);
    mapping_leave(loan->pool);
    free(loan->text);
    free(loan->chain);
    free(loan);
}

const char *rim_result_header(const rim_result *result) {
    struct client_loan *loan = (struct client_loan *)result;
    if (!loan->text)
        loan->text = result_header_write(&loan->header);
    return loan->text;
}
