#include "daemon/net/local_connection.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "daemon/net/quota.h"
#include "proto/base/quantity.h"
#include "proto/wire/channel.h"

enum {
    RECORDS_PER_TURN = 256,
    UNSENT_BYTES_MAX = 32 << 20, /* more than all loans with the largest meta */
    LOANS_MAX = 256,
    LOANS_ALWAYS = 4, /* however large they are */
};

struct local_connection {
    struct net_context *net;
    struct sender *sender;
    struct local_handler handler;
    struct channel *channel; /* NULL once it is closed */
    bool clogged;
    struct ucred peer;
    uv_poll_t poll;
    uv_prepare_t prepare;
    int users; /* the owner, and the two handles */

    struct lease lease;
    bool leasing;
    bool *taken; /* for each slot: whether its frame has yet to end */
    struct layout_memo memo;

    struct result *loans[LOANS_MAX]; /* by id */
    size_t borrowed, next_loan;
    struct quota quota;
    uint64_t *pools; /* that the client has been given */
    size_t pool_count;
};

/* Out */

static void on_poll(uv_poll_t *poll, int status, int events);

static void before_sleep(uv_prepare_t *prepare) {
    struct local_connection *connection = prepare->data;
    uv_prepare_stop(prepare);
    size_t unsent = channel_flush(connection->channel);
    if (unsent > UNSENT_BYTES_MAX) /* it asks and never reads; the next poll finds the end */
        shutdown(channel_descriptor(connection->channel), SHUT_RDWR);
    if ((connection->clogged = unsent))
        uv_poll_start(&connection->poll, UV_READABLE | UV_WRITABLE, on_poll);
}

/* What one turn of the loop has to say shares a packet. */
static struct channel *outbox(struct local_connection *connection) {
    uv_prepare_start(&connection->prepare, before_sleep);
    return connection->channel;
}

void local_send(struct local_connection *connection, const struct message *message,
                const char *body) {
    if (connection->channel)
        channel_put_message(outbox(connection), message, body);
}

static void refuse(struct local_connection *connection, const struct error *reason) {
    local_send(connection, &(struct message){MESSAGE_ERROR, .reason = *reason}, NULL);
}

void local_acknowledge(struct local_connection *connection, uint64_t id, enum outcome outcome,
                       const struct error *reason) {
    const char *text = reason ? reason->text : "";
    if (connection->channel)
        channel_put(outbox(connection),
                    &(struct record){RECORD_ACK, strlen(text), id, .outcome = outcome}, text);
}

/* Results */

static bool introduce(struct local_connection *connection, const struct region *region) {
    for (size_t i = 0; i < connection->pool_count; i++)
        if (connection->pools[i] == region->id)
            return true;
    connection->pools = must(
        reallocarray(connection->pools, connection->pool_count + 1, sizeof *connection->pools));
    connection->pools[connection->pool_count] = region->id;
    bool sent = channel_put_pool(outbox(connection), region);
    connection->pool_count += sent;
    return sent;
}

void local_tidy(struct local_connection *connection) {
    const struct net_callbacks *callbacks = &connection->net->callbacks;
    for (size_t i = connection->pool_count; connection->channel && i-- > 0;) {
        if (callbacks->has_pool(callbacks->context, connection->pools[i]))
            continue;
        channel_put(outbox(connection),
                    &(struct record){RECORD_POOL_GONE, .pool = connection->pools[i]}, NULL);
        connection->pools[i] = connection->pools[--connection->pool_count];
    }
}

bool local_can_borrow(const struct local_connection *connection) {
    return connection->channel && connection->borrowed < LOANS_MAX &&
           (connection->borrowed < LOANS_ALWAYS || !quota_is_full(&connection->quota));
}

void local_lend(struct local_connection *connection, struct result *result) {
    if (!introduce(connection, result->pixels.region)) {
        result_leave(result); /* the client sees a gap in seq */
        return;
    }
    while (connection->loans[connection->next_loan])
        connection->next_loan = (connection->next_loan + 1) % LOANS_MAX;
    connection->loans[connection->next_loan] = result;
    connection->borrowed++;
    quota_add(&connection->quota, result_size(result));

    struct record record = record_of_result(&result->header);
    record.kind = RECORD_RESULT;
    record.id = connection->next_loan;
    record.pool = result->pixels.region->id;
    record.offset = result->pixels.offset;
    record.size = geometry_bytes(&result->header.header.geometry);
    channel_put(outbox(connection), &record, result->header.header.meta);
}

static bool take_back(struct local_connection *connection, uint64_t id) {
    if (id >= LOANS_MAX || !connection->loans[id])
        return false;
    connection->borrowed--;
    quota_remove(&connection->quota, result_size(connection->loans[id]));
    result_leave(connection->loans[id]);
    connection->loans[id] = NULL;
    return true;
}

size_t local_borrowed(const struct local_connection *connection) {
    return connection->borrowed;
}

/* Frames */

static void end_lease(struct local_connection *connection) {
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
        refuse(connection, refusal);
    else if (connection->channel && !channel_put_pool(outbox(connection), lease->region))
        refuse(connection, &(struct error){"the daemon has too many open files; raise its limit"});
    else
        local_send(connection,
                   &(struct message){MESSAGE_RESERVED, lease->region->id, .size = lease->slot_size,
                                     .slots = lease->count, .pitch = lease->pitch},
                   NULL);
    connection->taken = must(calloc(lease->count + 1, sizeof *connection->taken));
    connection->handler.on_change(connection->handler.context);
}

static bool reserve(struct local_connection *connection, uint64_t size, struct error *error) {
    struct net_context *net = connection->net;
    if (connection->leasing || connection->sender->counts.in_flight)
        return FAIL(error, "the old pool is still in use; wait for every ack before reserving");
    if (!frame_check_size(size, net->settings.max_frame, error))
        return false;
    end_lease(connection);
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
                    " is no free slot of this client; use a slot again only after its ack",
                    record->offset, record->pool);
    if (record->size > lease->slot_size)
        return FAIL(error, "%s bytes do not fit a slot of %s; reserve larger ones",
                    grouped(record->size).text, grouped(lease->slot_size).text);
    frame->lease = lease;
    frame->slot = index;
    *(frame->slot_taken = &connection->taken[index]) = true;
    /* Its queue is full at half of the pool, so that one that drops never keeps the client waiting.
     */
    frame->weight = divide_up(2 * connection->net->settings.queue_bytes, lease->count);
    return true;
}

static void take_frame(struct local_connection *connection, const struct record *record,
                       const char *tail) {
    if (connection->net->closed)
        return;
    struct frame *frame = frame_create(connection->sender, record->id);
    struct error reason;
    if (!record_read_frame(&connection->memo, record, tail, &frame->header, &reason) ||
        !claim_slot(connection, record, frame, &reason))
        frame->loss = LOSS_MALFORMED;
    else if (!frame_check_size(record->size, connection->net->settings.max_frame, &reason))
        frame->loss = LOSS_TOO_LARGE;
    frame->header.stream = connection->sender->stream;
    frame_hand_over(connection->net, frame, &reason);
}

/* In */

static bool take_record(struct local_connection *connection, const struct record *record,
                        const char *tail, struct error *error) {
    if (record->kind == RECORD_FRAME) {
        take_frame(connection, record, tail);
        return true;
    }
    if (record->kind == RECORD_RELEASE)
        return take_back(connection, record->id) ||
               FAIL(error, "result %" PRIu64 " is not lent to this client", record->id);
    if (record->kind != RECORD_MESSAGE)
        return FAIL(error, "a client sends no records of kind %u", record->kind);
    struct message message;
    const char *body = NULL;
    size_t body_size = 0;
    if (!channel_read_message(record, tail, &message, &body, &body_size, error))
        return false;
    if (message.type == MESSAGE_RESERVE)
        return reserve(connection, message.size, error);
    connection->handler.on_message(connection->handler.context, &message, body, body_size);
    return true;
}

static void leave(struct local_connection *connection) {
    if (!--connection->users)
        free(connection);
}

static void on_closed(uv_handle_t *handle) {
    leave(handle->data);
}

static void hang_up(struct local_connection *connection) {
    for (size_t id = 0; id < LOANS_MAX; id++)
        take_back(connection, id);
    uv_close((uv_handle_t *)&connection->poll, on_closed);
    uv_close((uv_handle_t *)&connection->prepare, on_closed);
    channel_destroy(connection->channel);
    connection->channel = NULL;
}

/* A turn ends only between packets, as the socket tells of no record that was read already. */
static void take_turn(struct local_connection *connection) {
    for (int i = 0;
         connection->channel && (i < RECORDS_PER_TURN || channel_has_more(connection->channel));
         i++) {
        struct record record;
        const char *tail = NULL;
        struct error error;
        enum channel_state state = channel_take(connection->channel, &record, &tail);
        if (state == CHANNEL_EMPTY)
            return;
        if (state == CHANNEL_CLOSED) {
            hang_up(connection);
        } else if (state == CHANNEL_GARBLED) {
            local_send(connection,
                       &(struct message){MESSAGE_BYE, .cut_off = true,
                                         .reason = {"a packet does not consist of whole records"}},
                       NULL);
            local_close(connection);
        } else if (!take_record(connection, &record, tail, &error)) {
            refuse(connection, &error);
        }
    }
}

static void on_poll(uv_poll_t *poll, int status, int events) {
    struct local_connection *connection = poll->data;
    /* libuv stops a poll that met an error, but the client's last packets are still to be read. */
    if (status < 0 || events & UV_WRITABLE) {
        uv_poll_start(poll, UV_READABLE, on_poll);
        outbox(connection);
    }
    take_turn(connection);
    connection->handler.on_change(connection->handler.context);
}

/* Beginning and end */

struct local_connection *local_create(struct net_context *net, int socket, struct sender *sender,
                                      const struct local_handler *handler) {
    struct local_connection *connection = must(malloc(sizeof *connection));
    *connection = (struct local_connection){net,        sender,
                                            *handler,   channel_create(socket),
                                            .users = 3, .quota.bound = net->settings.queue_bytes};
    getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &connection->peer,
               &(socklen_t){sizeof connection->peer});
    must(uv_poll_init(net->loop, &connection->poll, socket) ? NULL : connection);
    uv_prepare_init(net->loop, &connection->prepare);
    connection->poll.data = connection->prepare.data = connection;
    uv_poll_start(&connection->poll, UV_READABLE, on_poll);
    return connection;
}

void local_close(struct local_connection *connection) {
    if (!connection->channel)
        return;
    channel_flush(connection->channel);
    for (size_t id = 0; id < LOANS_MAX; id++)
        if (connection->loans[id])
            connection->loans[id]->pixels.forfeit(connection->loans[id]->pixels.owner);
    hang_up(connection);
}

void local_destroy(struct local_connection *connection) {
    if (!connection)
        return;
    end_lease(connection);
    free(connection->pools);
    leave(connection);
}

bool local_is_open(const struct local_connection *connection) {
    return connection->channel;
}

bool local_is_busy(const struct local_connection *connection) {
    return connection->leasing;
}

int local_peer(const struct local_connection *connection) {
    return connection->peer.pid;
}

bool local_is_clogged(const struct local_connection *connection) {
    return connection->channel && connection->clogged;
}
