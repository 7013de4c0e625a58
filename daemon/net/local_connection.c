#include "daemon/net/local_connection.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "daemon/net/local_state.h"
#include "proto/base/clock.h"

enum {
    RECORDS_PER_ITERATION = 256,
    /* More than the records of all loans, each with the largest meta. */
    UNSENT_BYTES_MAX = LOANS_MAX * HEADER_BYTES_MAX + (16 << 20),
};

static void on_poll(uv_poll_t *poll, int status, int events);

/* The next poll closes the connection. */
static void cut_off(const struct local_connection *connection) {
    struct error warning;
    error_set(&warning, "process %d was cut off, because it sends but never reads the answers",
              connection->peer.pid);
    net_warn(connection->net, &warning);
    shutdown(channel_descriptor(connection->channel), SHUT_RDWR);
}

/* Returns whether records are left. */
static bool flush(struct local_connection *connection) {
    size_t unsent = channel_flush(connection->channel);
    if (unsent > UNSENT_BYTES_MAX)
        cut_off(connection);
    if (channel_socket_is_full(connection->channel))
        uv_poll_start(&connection->poll, UV_READABLE | UV_WRITABLE, on_poll);
    if ((connection->has_unsent = unsent))
        poller_add(connection->net->settings.poller, &connection->source);
    return unsent;
}

static void before_sleep(uv_prepare_t *prepare) {
    uv_prepare_stop(prepare);
    flush(prepare->data);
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
        return local_reserve(connection, &message, error);
    if (message.type == MESSAGE_UNRESERVE)
        return local_unreserve(connection, message.id, error);
    connection->handler.on_message(connection->handler.context, &message, body, body_size);
    if (message.queue && connection->channel)
        channel_offer_queue(local_output(connection));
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
    poller_remove(connection->net->settings.poller, &connection->source);
    uv_close((uv_handle_t *)&connection->poll, on_closed);
    uv_close((uv_handle_t *)&connection->prepare, on_closed);
    channel_destroy(connection->channel);
    connection->channel = NULL;
}

/* Returns whether there was any input. It stops after a limited number of records, so that other
 * clients get their turn. */
static bool read_some(struct local_connection *connection) {
    bool has_frame = false;
    for (int i = 0; connection->channel && i < RECORDS_PER_ITERATION; i++) {
        struct record record;
        const char *tail = NULL;
        struct error error;
        enum channel_state state = channel_take(connection->channel, &record, &tail);
        if (state == CHANNEL_EMPTY)
            return i;
        if (state == CHANNEL_RECORD && record.kind == RECORD_FRAME && !has_frame) {
            arrival_forecast_add(&connection->forecast, clock_ns());
            has_frame = true;
        }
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
    return true;
}

static bool expects_frame(const struct local_connection *connection) {
    return connection->forecast.is_steady && channel_has_queue(connection->channel) &&
           arrival_forecast_is_due(&connection->forecast, clock_ns());
}

static enum poll_state poll_queue(void *context) {
    struct local_connection *connection = context;
    struct channel *channel = connection->channel;
    bool has_sent_all =
        connection->has_unsent && !channel_socket_is_full(channel) && !flush(connection);
    bool has_read =
        (channel_has_queue(channel) || channel_has_more(channel)) && read_some(connection);
    if (!has_read && !has_sent_all)
        return expects_frame(connection) ? POLL_EXPECTING : POLL_NOTHING;
    connection->handler.on_change(connection->handler.context);
    return POLL_WORKED;
}

static bool prepare_to_sleep(void *context) {
    struct local_connection *connection = context;
    uint64_t start_ns = arrival_forecast_start(&connection->forecast);
    if (start_ns && channel_has_queue(connection->channel) && start_ns > clock_ns())
        poller_add_at(connection->net->settings.poller, &connection->source, start_ns);
    return channel_prepare_to_sleep(connection->channel);
}

/* With a queue, the socket is read last, when a new frame is on its way to the device. */
static void on_poll(uv_poll_t *poll, int status, int events) {
    struct local_connection *connection = poll->data;
    /* libuv stops a poll that met an error, but the client's last packets are still to be read. */
    if (status < 0 || events & UV_WRITABLE) {
        uv_poll_start(poll, UV_READABLE, on_poll);
        flush(connection);
    }
    poller_add(connection->net->settings.poller, &connection->source);
    read_some(connection);
    connection->handler.on_change(connection->handler.context);
    if (connection->channel)
        channel_check_socket(connection->channel);
}

struct local_connection *local_create(struct net_context *net, int socket, struct sender *sender,
                                      const struct local_handler *handler) {
    struct local_connection *connection = must(malloc(sizeof *connection));
    *connection = (struct local_connection){net,
                                            sender,
                                            *handler,
                                            channel_create(socket, CHANNEL_DAEMON),
                                            .source = {poll_queue, prepare_to_sleep, connection},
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
    local_free_pools(connection);
    free(connection->pools);
    release_connection(connection);
}

void local_announce(struct local_connection *connection) {
    if (connection->channel)
        channel_announce(connection->channel);
}

bool local_is_open(const struct local_connection *connection) {
    return connection->channel;
}

bool local_is_busy(const struct local_connection *connection) {
    return connection->slots.pools_pinning;
}

int local_peer_pid(const struct local_connection *connection) {
    return connection->peer.pid;
}

bool local_has_unsent(const struct local_connection *connection) {
    return connection->channel && connection->has_unsent;
}
