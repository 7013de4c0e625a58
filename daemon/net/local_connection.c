#include "daemon/net/local_connection.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "daemon/net/local_state.h"

enum {
    RECORDS_PER_ITERATION = 256,
    /* More than the records of all loans, each with the largest meta. */
    UNSENT_BYTES_MAX = 32 << 20,
};

static void on_poll(uv_poll_t *poll, int status, int events);

static void before_sleep(uv_prepare_t *prepare) {
    struct local_connection *connection = prepare->data;
    uv_prepare_stop(prepare);
    size_t unsent = channel_flush(connection->channel);
    if (unsent > UNSENT_BYTES_MAX) /* the client never reads; the next poll closes it */
        shutdown(channel_descriptor(connection->channel), SHUT_RDWR);
    if ((connection->has_unsent = unsent))
        uv_poll_start(&connection->poll, UV_READABLE | UV_WRITABLE, on_poll);
}

struct channel *local_output(struct local_connection *connection) {
    uv_prepare_start(&connection->prepare, before_sleep);
    return connection->channel;
}

void local_send(struct local_connection *connection, const struct message *message,
                const char *body) {
    if (connection->channel)
        channel_put_message(local_output(connection), message, body);
}

void local_send_error(struct local_connection *connection, const struct error *reason) {
    local_send(connection, &(struct message){MESSAGE_ERROR, .reason = *reason}, NULL);
}

static bool handle_record(struct local_connection *connection, const struct record *record,
                          const char *tail, struct error *error) {
    if (record->kind == RECORD_FRAME) {
        local_read_frame(connection, record, tail);
        return true;
    }
    if (record->kind == RECORD_RELEASE)
        return local_end_loan(connection, record->id) ||
               FAIL(error, "result %" PRIu64 " is not lent to this client", record->id);
    if (record->kind != RECORD_MESSAGE)
        return FAIL(error, "a client may not send records of kind %u", record->kind);
    struct message message;
    const char *body = NULL;
    size_t body_size = 0;
    if (!channel_read_message(record, tail, &message, &body, &body_size, error))
        return false;
    if (message.type == MESSAGE_RESERVE)
        return local_reserve(connection, message.size, error);
    connection->handler.on_message(connection->handler.context, &message, body, body_size);
    return true;
}

static void release_connection(struct local_connection *connection) {
    if (!--connection->references)
        free(connection);
}

static void on_closed(uv_handle_t *handle) {
    release_connection(handle->data);
}

static void disconnect(struct local_connection *connection) {
    for (size_t id = 0; id < LOANS_MAX; id++)
        local_end_loan(connection, id);
    uv_close((uv_handle_t *)&connection->poll, on_closed);
    uv_close((uv_handle_t *)&connection->prepare, on_closed);
    channel_destroy(connection->channel);
    connection->channel = NULL;
}

/* Stops only between packets, because the poll does not report records that have already been read
 * from the socket. */
static void read_some(struct local_connection *connection) {
    for (int i = 0; connection->channel &&
                    (i < RECORDS_PER_ITERATION || channel_has_more(connection->channel));
         i++) {
        struct record record;
        const char *tail = NULL;
        struct error error;
        enum channel_state state = channel_take(connection->channel, &record, &tail);
        if (state == CHANNEL_EMPTY)
            return;
        if (state == CHANNEL_CLOSED) {
            disconnect(connection);
        } else if (state == CHANNEL_GARBLED) {
            local_send(connection,
                       &(struct message){MESSAGE_BYE, .cut_off = true,
                                         .reason = {"a packet does not consist of whole records"}},
                       NULL);
            local_close(connection);
        } else if (!handle_record(connection, &record, tail, &error)) {
            local_send_error(connection, &error);
        }
    }
}

static void on_poll(uv_poll_t *poll, int status, int events) {
    struct local_connection *connection = poll->data;
    /* libuv stops a poll that met an error, but the client's last packets are still to be read. */
    if (status < 0 || events & UV_WRITABLE) {
        uv_poll_start(poll, UV_READABLE, on_poll);
        local_output(connection);
    }
    read_some(connection);
    connection->handler.on_change(connection->handler.context);
}

struct local_connection *local_create(struct net_context *net, int socket, struct sender *sender,
                                      const struct local_handler *handler) {
    struct local_connection *connection = must(malloc(sizeof *connection));
    *connection = (struct local_connection){net,
                                            sender,
                                            *handler,
                                            channel_create(socket),
                                            .references = 3,
                                            .quota.bound = net->settings.queue_bytes};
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
            connection->loans[id]->pixels.retire(connection->loans[id]->pixels.owner);
    disconnect(connection);
}

void local_destroy(struct local_connection *connection) {
    if (!connection)
        return;
    local_end_lease(connection);
    free(connection->pools);
    release_connection(connection);
}

bool local_is_open(const struct local_connection *connection) {
    return connection->channel;
}

bool local_is_busy(const struct local_connection *connection) {
    return connection->leasing;
}

int local_peer_pid(const struct local_connection *connection) {
    return connection->peer.pid;
}

bool local_has_unsent(const struct local_connection *connection) {
    return connection->channel && connection->has_unsent;
}
