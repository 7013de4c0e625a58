#include "client/lib/connection.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

enum {
    /* The daemon pings every second, but a ping can queue behind a large result on a slow link. */
    SILENCE_MAX_MS = 30000,
    BYE_LINGER_MS = 200,
    PARTS = 3,
};

struct connection {
    void *context, *socket;
    void *monitor; /* readable once the daemon has closed the connection */
    char *address;
    zmq_msg_t parts[PARTS];
    bool answered;
    int64_t silent_ms;  /* counts only time spent waiting, as the process may have been suspended */
    struct error ended; /* why the connection is over, or empty */
};

static int64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

struct deadline deadline_after(int timeout_ms) {
    return (struct deadline){timeout_ms < 0 ? INT64_MAX : now_ms() + timeout_ms};
}

static void set_option(void *socket, int option, int value) {
    zmq_setsockopt(socket, option, &value, sizeof value);
}

static struct connection *connection_create(const char *at) {
    struct connection *connection = must(calloc(1, sizeof *connection));
    if (!at)
        at = getenv("RIMLIGHT_AT");
    connection->address = must(strdup(at && *at ? at : DEFAULT_SERVE));
    for (int i = 0; i < PARTS; i++)
        zmq_msg_init(&connection->parts[i]);
    return connection;
}

static rim_code connect_sockets(struct connection *connection, struct error *error) {
    static const char events[] = "inproc://events";
    if (!(connection->context = zmq_ctx_new()) ||
        !(connection->socket = zmq_socket(connection->context, ZMQ_DEALER)) ||
        !(connection->monitor = zmq_socket(connection->context, ZMQ_PAIR)) ||
        zmq_socket_monitor(connection->socket, events, ZMQ_EVENT_DISCONNECTED) != 0 ||
        zmq_connect(connection->monitor, events) != 0)
        return FAIL_AS(RIM_FAILED, error, "cannot make a socket: %s; check `ulimit -n`",
                       zmq_strerror(errno));
    /* Credit bounds both queues, so sending never has to wait. */
    set_option(connection->socket, ZMQ_SNDHWM, 0);
    set_option(connection->socket, ZMQ_IPV6, strchr(connection->address, '[') != NULL);
    if (zmq_connect(connection->socket, connection->address) != 0)
        return FAIL_AS(RIM_INVALID, error,
                       "\"%s\" is not an address; write one like " DEFAULT_SERVE
                       " or ipc:///tmp/rimlight",
                       connection->address);
    return RIM_OK;
}

rim_code connection_open(const char *at, const struct message *request, enum message_type expected,
                         int timeout_ms, struct connection **connection, struct incoming *answer,
                         struct error *error) {
    struct connection *opened = *connection = connection_create(at);
    rim_code code = connect_sockets(opened, error);
    if (code)
        return code;
    connection_send(opened, request, NULL, NULL);
    code = connection_receive(opened, deadline_after(timeout_ms), answer, error);
    if (code == RIM_TIMEOUT || (code == RIM_DISCONNECTED && !opened->answered))
        return FAIL_AS(code, error,
                       "no daemon answers at %s; start rimlightd, or give its serve address",
                       opened->address);
    if (!code && answer->message.type != expected)
        return FAIL_AS(RIM_FAILED, error, "%s answered \"%s\" with \"%s\"; is it rimlightd?",
                       opened->address, message_type_names[request->type],
                       message_type_names[answer->message.type]);
    return code;
}

void connection_destroy(struct connection *connection) {
    if (!connection)
        return;
    if (connection->socket) {
        bool alive = connection->answered && !*connection->ended.text;
        if (alive)
            connection_send(connection, &(struct message){MESSAGE_BYE}, NULL, NULL);
        set_option(connection->socket, ZMQ_LINGER, alive ? BYE_LINGER_MS : 0);
        zmq_socket_monitor(connection->socket, NULL, 0);
        zmq_close(connection->socket);
    }
    if (connection->monitor)
        zmq_close(connection->monitor);
    for (int i = 0; i < PARTS; i++)
        zmq_msg_close(&connection->parts[i]);
    while (connection->context && zmq_ctx_term(connection->context) != 0 && errno == EINTR)
        continue;
    free(connection->address);
    free(connection);
}

static void send_text(void *socket, const char *text, int flags) {
    while (zmq_send(socket, text, strlen(text), flags | ZMQ_DONTWAIT) < 0 && errno == EINTR)
        continue;
}

void connection_send(struct connection *connection, const struct message *message,
                     const char *header, zmq_msg_t *pixels) {
    char *text = message_write(message);
    send_text(connection->socket, text, header ? ZMQ_SNDMORE : 0);
    free(text);
    if (!header)
        return;
    send_text(connection->socket, header, ZMQ_SNDMORE);
    while (zmq_msg_send(pixels, connection->socket, ZMQ_DONTWAIT) < 0 && errno == EINTR)
        continue;
    zmq_msg_close(pixels);
    zmq_msg_init(pixels);
}

static bool receive_part(void *socket, zmq_msg_t *part) {
    while (zmq_msg_recv(part, socket, ZMQ_DONTWAIT) < 0)
        if (errno != EINTR)
            return false;
    return true;
}

/* Takes a whole message, if one is waiting. Parts beyond those that we know are discarded. */
static bool receive_parts(struct connection *connection) {
    zmq_msg_t *parts = connection->parts, surplus;
    for (int i = 0; i < PARTS; i++) {
        zmq_msg_close(&parts[i]);
        zmq_msg_init(&parts[i]);
    }
    zmq_msg_init(&surplus);
    bool ok = true, more = true;
    for (size_t i = 0; ok && more; i++) {
        zmq_msg_t *part = i < PARTS ? &parts[i] : &surplus;
        ok = receive_part(connection->socket, part);
        more = zmq_msg_more(part);
    }
    zmq_msg_close(&surplus);
    return ok;
}

static rim_code await_parts(struct connection *connection, struct deadline deadline) {
    for (bool closed = false; !receive_parts(connection);) {
        if (closed) /* and what the daemon sent before has been read */
            return FAIL_AS(RIM_DISCONNECTED, &connection->ended,
                           "the daemon at %s has gone; see its log", connection->address);
        zmq_pollitem_t items[] = {{connection->socket, .events = ZMQ_POLLIN},
                                  {connection->monitor, .events = ZMQ_POLLIN}};
        int64_t wait = MAX(0, MIN(deadline.at - now_ms(), 1000));
        int ready = zmq_poll(items, COUNT(items), wait);
        closed = ready > 0 && items[1].revents;
        if (ready == 0 && connection->answered && (connection->silent_ms += wait) >= SILENCE_MAX_MS)
            return FAIL_AS(RIM_DISCONNECTED, &connection->ended,
                           "the daemon at %s has been silent for %d s; check it and the network",
                           connection->address, SILENCE_MAX_MS / 1000);
        if (ready <= 0 && now_ms() >= deadline.at)
            return RIM_TIMEOUT;
    }
    connection->answered = true;
    connection->silent_ms = 0;
    return RIM_OK;
}

rim_code connection_receive(struct connection *connection, struct deadline deadline,
                            struct incoming *incoming, struct error *error) {
    struct message *message = &incoming->message;
    zmq_msg_t *parts = connection->parts;
    incoming->text = &parts[1];
    incoming->pixels = &parts[2];
    while (!*connection->ended.text) {
        rim_code code = await_parts(connection, deadline);
        if (code == RIM_TIMEOUT)
            return FAIL_AS(code, error, "timed out waiting for the daemon at %s",
                           connection->address);
        if (code)
            break;
        if (!message_parse(zmq_msg_data(parts), zmq_msg_size(parts), message, error)) {
            error_prefix(error, "cannot understand the daemon at %s", connection->address);
            return RIM_FAILED;
        }
        if (message->type == MESSAGE_ERROR)
            return FAIL_AS(RIM_FAILED, error, "%s", message->reason.text);
        if (message->type == MESSAGE_BYE)
            error_set(&connection->ended, "the daemon at %s ended the connection: %s",
                      connection->address, message->reason.text);
        else if (message->type != MESSAGE_PING)
            return RIM_OK;
    }
    *error = connection->ended;
    return RIM_DISCONNECTED;
}

rim_code conclude(rim_code code, const struct error *cause, rim_error *error) {
    if (code && error)
        snprintf(error->text, sizeof error->text, "%s", cause->text);
    return code;
}
