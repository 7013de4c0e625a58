#include "client/lib/connection.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "proto/base/clock.h"
#include "proto/base/copier.h"
#include "proto/base/words.h"
#include "proto/wire/channel.h"

enum { PROBE_MS = 1000, RECONNECT_MS = 50 };

struct connection {
    char *address;
    enum use use;
    int events; /* an epoll set, so that the caller's descriptor never changes */
    bool open, has_opened, was_refused, spins;
    struct dealer *dealer; /* NULL once the channel is in use */
    struct channel *channel;
    uint32_t awaited; /* the channel's epoll events */
    struct mapping *pools;
};

struct deadline deadline_after(int timeout_ms) {
    return (struct deadline){timeout_ms < 0 ? UINT64_MAX
                                            : clock_ns() + (uint64_t)timeout_ms * NS_PER_MS};
}

/* Connecting */

static rim_code connect_to_serve(struct connection *connection, struct error *error) {
    rim_code code =
        dealer_create(connection->address, connection->events, &connection->dealer, error);
    if (code) {
        dealer_destroy(connection->dealer, false);
        connection->dealer = NULL;
    } else {
        dealer_send(connection->dealer, &(struct message){MESSAGE_PING}, NULL, NULL);
    }
    return code;
}

static void disconnect(struct connection *connection, bool linger) {
    dealer_destroy(connection->dealer, linger);
    if (connection->channel)
        epoll_ctl(connection->events, EPOLL_CTL_DEL, channel_descriptor(connection->channel), NULL);
    channel_destroy(connection->channel);
    while (connection->pools)
        connection_forget_pool(connection, connection->pools->id);
    connection->dealer = NULL;
    connection->channel = NULL;
    connection->open = false;
}

static bool reaches_instance(struct channel *channel, const struct name *instance) {
    channel_put_message(channel, &(struct message){MESSAGE_PING, .queue = true}, NULL);
    channel_flush(channel);
    struct incoming answer;
    struct error ignored;
    TEMP_FAILURE_RETRY(poll(&(struct pollfd){channel_descriptor(channel), POLLIN}, 1, PROBE_MS));
    return channel_take(channel, &answer.record, &answer.text) == CHANNEL_RECORD &&
           channel_read_message(&answer.record, answer.text, &answer.message, &answer.text,
                                &answer.text_size, &ignored) &&
           name_equal(&answer.message.instance, instance);
}

static void move_to_local(struct connection *connection, const struct message *ping) {
    const char *transport = getenv("RIMLIGHT_TRANSPORT");
    if (connection->use == USE_SERVE_ONLY || (transport && strcasecmp(transport, "zeromq") == 0))
        return;
    struct sockaddr_un address = {AF_UNIX};
    memcpy(address.sun_path, ping->local, sizeof address.sun_path);
    int local = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (local < 0)
        return;
    struct channel *channel = channel_create(local, CHANNEL_CLIENT);
    if (connect(local, (struct sockaddr *)&address, sizeof address) != 0 ||
        !reaches_instance(channel, &ping->instance)) {
        channel_destroy(channel);
        return;
    }
    disconnect(connection, false);
    connection->channel = channel;
    epoll_ctl(connection->events, EPOLL_CTL_ADD, local,
              &(struct epoll_event){connection->awaited = EPOLLIN});
}

rim_code connection_create(const char *at, enum use use, struct connection **connection,
                           struct error *error) {
    at = at ? at : getenv("RIMLIGHT_AT");
    *connection = must(malloc(sizeof **connection));
    **connection = (struct connection){must(strdup(at && *at ? at : DEFAULT_SERVE)), use,
                                       epoll_create1(EPOLL_CLOEXEC)};
    return connect_to_serve(*connection, error);
}

void connection_destroy(struct connection *connection) {
    if (!connection)
        return;
    connection_send(connection, &(struct message){MESSAGE_BYE}, NULL, NULL);
    disconnect(connection, connection->open);
    close(connection->events);
    free(connection->address);
    free(connection);
}

rim_code connection_read_environment(struct connection *connection, struct error *error) {
    const char *spin = getenv("RIMLIGHT_SPIN");
    if (spin && *spin && !yes_or_no_parse(spin, &connection->spins, error)) {
        error_prefix(error, "RIMLIGHT_SPIN");
        return RIM_INVALID;
    }
    return copier_check_threads(error) ? RIM_OK : RIM_INVALID;
}

void connection_spin(struct connection *connection, bool spins) {
    connection->spins = spins;
}

int connection_descriptor(const struct connection *connection) {
    return connection->events;
}

bool connection_is_local(const struct connection *connection) {
    return connection->channel;
}

/* Sending */

void connection_send(struct connection *connection, const struct message *message, const char *text,
                     zmq_msg_t *pixels) {
    if (connection->channel)
        channel_put_message(connection->channel, message, text);
    else if (connection->open)
        dealer_send(connection->dealer, message, text, pixels);
    connection_flush(connection);
}

void connection_put(struct connection *connection, const struct record *record, const char *tail) {
    if (connection->channel)
        channel_put(connection->channel, record, tail);
}

void connection_flush(struct connection *connection) {
    if (!connection->channel)
        return;
    channel_flush(connection->channel);
    uint32_t awaited = channel_socket_is_full(connection->channel) ? EPOLLIN | EPOLLOUT : EPOLLIN;
    if (awaited != connection->awaited)
        epoll_ctl(connection->events, EPOLL_CTL_MOD, channel_descriptor(connection->channel),
                  &(struct epoll_event){connection->awaited = awaited});
}

/* Pools */

struct mapping *connection_pool(const struct connection *connection, uint64_t id) {
    struct mapping *pool = connection->pools;
    while (pool && pool->id != id)
        pool = pool->next;
    return pool;
}

void connection_forget_pool(struct connection *connection, uint64_t id) {
    struct mapping **link = &connection->pools;
    while (*link && (*link)->id != id)
        link = &(*link)->next;
    struct mapping *pool = *link;
    if (pool)
        *link = pool->next;
    mapping_release(pool);
}

static bool add_pool(struct connection *connection, const struct record *record,
                     struct error *error) {
    struct mapping *pool = mapping_create(record->pool, channel_passed(connection->channel),
                                          record->size, connection->use == USE_TO_WRITE, error);
    if (pool) {
        pool->next = connection->pools;
        connection->pools = pool;
    }
    return pool;
}

/* Receiving */

enum read_status { FOUND, NOTHING, ENDED, GARBLED };

/* The daemon sends each pool once, so a channel that could not map one is useless. It ends as if
 * the daemon had cut it off, and the next connection stays with ZeroMQ. */
static enum read_status leave_shared_memory(struct connection *connection,
                                            struct incoming *incoming, const struct error *cause) {
    connection->use = USE_SERVE_ONLY;
    *incoming = (struct incoming){INCOMING_MESSAGE, .message = {MESSAGE_BYE, .cut_off = true}};
    error_set(&incoming->message.reason, "cut off: %s", cause->text);
    return FOUND;
}

static enum read_status read_channel(struct connection *connection, struct incoming *incoming,
                                     struct error *error) {
    struct record *record = &incoming->record;
    for (;;) {
        if (!channel_has_more(connection->channel))
            connection_flush(connection);
        enum channel_state state = channel_take(connection->channel, record, &incoming->text);
        if (state != CHANNEL_RECORD)
            return state == CHANNEL_EMPTY ? NOTHING : ENDED;
        if (record->kind == RECORD_POOL_GONE)
            connection_forget_pool(connection, record->pool);
        else if (record->kind != RECORD_POOL)
            break;
        else if (!add_pool(connection, record, error))
            return leave_shared_memory(connection, incoming, error);
    }
    incoming->text_size = record->tail;
    incoming->kind = record->kind == RECORD_MESSAGE ? INCOMING_MESSAGE : INCOMING_RECORD;
    return incoming->kind == INCOMING_RECORD ||
                   channel_read_message(record, incoming->text, &incoming->message, &incoming->text,
                                        &incoming->text_size, error)
               ? FOUND
               : GARBLED;
}

static enum read_status read_dealer(struct connection *connection, struct incoming *incoming,
                                    struct error *error) {
    zmq_msg_t *parts = dealer_take(connection->dealer);
    if (!parts && !dealer_is_lost(connection->dealer))
        return NOTHING;
    if (!parts && !(parts = dealer_take(connection->dealer)))
        return ENDED;
    incoming->kind = INCOMING_MESSAGE;
    incoming->text = zmq_msg_data(&parts[1]);
    incoming->text_size = zmq_msg_size(&parts[1]);
    incoming->pixels = &parts[2];
    return message_parse(zmq_msg_data(parts), zmq_msg_size(parts), &incoming->message, error)
               ? FOUND
               : GARBLED;
}

static rim_code interpret(struct connection *connection, struct incoming *incoming,
                          struct error *error) {
    const struct message *message = &incoming->message;
    if (incoming->kind != INCOMING_MESSAGE)
        return RIM_OK;
    if (message->type == MESSAGE_ERROR)
        return FAIL_AS(RIM_FAILED, error, "%s", message->reason.text);
    if (message->type == MESSAGE_BYE) {
        disconnect(connection, false);
        incoming->kind = INCOMING_DISCONNECTED;
    } else if (!connection->open) {
        move_to_local(connection, message);
        connection->open = connection->has_opened = true;
        incoming->kind = INCOMING_CONNECTED;
    }
    return RIM_OK;
}

static rim_code await(const struct connection *connection, struct deadline deadline,
                      struct error *error) {
    struct channel *channel = connection->channel;
    if (channel && channel_poll(channel, deadline.at, connection->spins))
        return RIM_OK;
    if (channel && !deadline.at)
        return RIM_TIMEOUT; /* the caller goes on, and needs no message */
    if (channel && !channel_prepare_to_wait(channel))
        return RIM_OK;
    uint64_t now = clock_ns();
    if (now < deadline.at) {
        if (!connection->spins)
            epoll_wait(connection->events, &(struct epoll_event){0}, 1,
                       (int)divide_up(MIN(deadline.at - now, NS_PER_S), NS_PER_MS));
        return RIM_OK;
    }
    if (connection->open)
        return FAIL_AS(RIM_TIMEOUT, error, "timed out: nothing arrived from the daemon at %s",
                       connection->address);
    if (connection->was_refused && !connection->has_opened)
        return FAIL_AS(
            RIM_DISCONNECTED, error,
            "%s closes the connection; check the keys, the daemon's `allow` and its log, and "
            "that this is its serve address",
            connection->address);
    if (connection->has_opened)
        return FAIL_AS(RIM_DISCONNECTED, error, "the daemon at %s has disconnected; see its log",
                       connection->address);
    return FAIL_AS(RIM_DISCONNECTED, error,
                   "no daemon answers at %s; start rimlightd, or give its serve address",
                   connection->address);
}

rim_code connection_receive(struct connection *connection, struct deadline deadline,
                            struct incoming *incoming, struct error *error) {
    rim_code code = RIM_OK;
    while (!code && (connection->channel || connection->dealer ||
                     !(code = connect_to_serve(connection, error)))) {
        enum read_status status =
            (connection->channel ? read_channel : read_dealer)(connection, incoming, error);
        if (status == FOUND)
            return interpret(connection, incoming, error);
        if (status == GARBLED) {
            error_prefix(error, "from the daemon at %s", connection->address);
            return RIM_FAILED;
        }
        if (status == ENDED && connection->open) {
            disconnect(connection, false);
            *incoming = (struct incoming){INCOMING_DISCONNECTED};
            return RIM_OK;
        }
        if (status == ENDED) { /* the peer refused the connection, and may do so again */
            disconnect(connection, false);
            connection->was_refused = true;
            clock_sleep(RECONNECT_MS / 1000.0);
        } else { /* libzmq signals its descriptors only after a read found nothing */
            code = await(connection, deadline, error);
        }
    }
    return code;
}

bool connection_has_more(const struct connection *connection) {
    return connection->channel && channel_has_more(connection->channel);
}

rim_code export_error(rim_code code, const struct error *cause, rim_error *error) {
    if (code && error)
        snprintf(error->text, sizeof error->text, "%s", cause->text);
    return code;
}
