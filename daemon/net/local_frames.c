/* Leases a pool to a local client, and receives the frames that the client writes into its slots.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/net/local_state.h"
#include "proto/base/quantity.h"

void local_end_lease(struct local_connection *connection) {
    if (connection->lease.pool)
        connection->net->callbacks.end_lease(&connection->lease);
    connection->lease.count = 0;
    free(connection->taken);
    connection->taken = NULL;
}

static void on_granted(void *context, const struct error *refusal) {
    struct local_connection *connection = context;
    const struct lease *lease = &connection->lease;
    connection->leasing = false;
    if (refusal)
        local_send_error(connection, refusal);
    else if (connection->channel && !channel_put_pool(local_output(connection), lease->region))
        local_send_error(connection,
                         &(struct error){"the daemon has too many open files; raise its limit"});
    else
        local_send(connection,
                   &(struct message){MESSAGE_RESERVED, lease->region->id, .size = lease->slot_size,
                                     .slots = lease->count, .pitch = lease->pitch},
                   NULL);
    connection->taken = must(calloc(lease->count + 1, sizeof *connection->taken));
    connection->handler.on_change(connection->handler.context);
}

bool local_reserve(struct local_connection *connection, uint64_t size, struct error *error) {
    struct net_context *net = connection->net;
    if (connection->leasing || connection->sender->counts.in_flight)
        return FAIL(error, "the old pool is still in use; wait for every ack before reserving");
    if (!frame_check_size(size, net->settings.max_frame, error))
        return false;
    local_end_lease(connection);
    connection->lease = (struct lease){on_granted, connection, size};
    connection->leasing = true;
    net->callbacks.lease(net->callbacks.context, &connection->lease);
    return true;
}

static bool claim_slot(struct local_connection *connection, const struct record *record,
                       struct frame *frame, struct error *error) {
    const struct lease *lease = &connection->lease;
    size_t index = lease->count ? record->offset / lease->pitch : 0;
    if (index >= lease->count || record->pool != lease->region->id ||
        record->offset % lease->pitch || connection->taken[index])
        return FAIL(error,
                    "offset %" PRIu64 " of pool %" PRIu64
                    " is not a free slot of this client; use a slot again only after its ack",
                    record->offset, record->pool);
    if (record->size > lease->slot_size)
        return FAIL(error, "%s bytes do not fit a slot of %s; reserve larger slots",
                    grouped(record->size).text, grouped(lease->slot_size).text);
    frame->lease = lease;
    frame->slot = index;
    *(frame->slot_taken = &connection->taken[index]) = true;
    /* With this size, half of the pool fills the stream's queue. A stream that drops frames
     * therefore always leaves the client a free slot. */
    frame->queue_bytes = divide_up(2 * connection->net->settings.queue_bytes, lease->count);
    return true;
}

void local_read_frame(struct local_connection *connection, const struct record *record,
                      const char *tail) {
    if (connection->net->closed)
        return;
    struct frame *frame = frame_create(sizeof *frame, connection->sender, record->id);
    struct error reason;
    if (!record_read_frame(&connection->memo, record, tail, &frame->header, &reason) ||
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
