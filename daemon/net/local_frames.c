/* Receives the frames that a local client has written into its slots. */
#include <inttypes.h>
#include <string.h>

#include "daemon/net/local_state.h"
#include "proto/base/quantity.h"

/* A producer gets more slots when this share of them holds frames that have not ended. */
enum { GROWTH_SHARE = 4 };

static bool claim_slot(struct local_connection *connection, const struct record *record,
                       struct frame *frame, struct error *error) {
    struct producer_pool *pool = local_find_pool(connection, record->pool);
    const struct slot_shape *shape = &connection->slots.shape;
    size_t index = pool ? record->offset / shape->pitch : 0;
    if (!pool || index >= pool->lease.count || record->offset % shape->pitch || pool->taken[index])
        return FAIL(error,
                    "offset %" PRIu64 " of pool %" PRIu64
                    " is not a free slot of this client; use a slot again only after its ack",
                    record->offset, record->pool);
    if (record->size > shape->size)
        return FAIL(error, "%s bytes do not fit a slot of %s; reserve larger slots",
                    grouped(record->size).text, grouped(shape->size).text);
    frame->lease = &pool->lease;
    frame->slot = index;
    *(frame->slot_taken = &pool->taken[index]) = true;

    /* In a stream that drops frames, waiting frames hold at most half of the slots. */
    connection->slots.wants_more = false;
    size_t count = connection->slots.count, in_flight = connection->sender->counts.in_flight + 1;
    if (in_flight < MAX(2, count / GROWTH_SHARE) || !local_grow(connection))
        frame->waiting_max = divide_up(count, 2);
    return true;
}

void local_read_frame(struct local_connection *connection, const struct record *record,
                      const char *tail) {
    if (connection->net->closed)
        return;
    struct frame *frame = frame_create(sizeof *frame, connection->sender, record->id);
    struct error reason;
    if (!record_read_frame(&connection->layout_cache, record, tail, &frame->header, &reason) ||
        !claim_slot(connection, record, frame, &reason))
        frame->loss = LOSS_MALFORMED;
    else if (!frame_check_size(record->size, connection->net->settings.max_frame, &reason))
        frame->loss = LOSS_TOO_LARGE;
    frame->header.stream = connection->sender->stream;
    frame_dispatch(connection->net, frame, &reason);
}

void local_acknowledge(struct local_connection *connection, uint64_t id, enum outcome outcome,
                       const struct error *reason) {
    const char *text = reason ? reason->text : "";
    if (connection->channel)
        channel_put(local_output(connection),
                    &(struct record){RECORD_ACK, strlen(text), id, .outcome = outcome}, text);
}
