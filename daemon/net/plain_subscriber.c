#include "daemon/net/plain_subscriber.h"

#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/net/connection_limit.h"

struct plain_subscriber *plain_subscriber_create(struct net_context *net,
                                                 const struct endpoint *origin,
                                                 const struct endpoint *endpoint,
                                                 struct held_memory *memory,
                                                 uint64_t *subscriptions) {
    struct plain_subscriber *subscriber = must(malloc(sizeof *subscriber));
    *subscriber = (struct plain_subscriber){origin, *endpoint, .name = "the subscriber",
                                            .prefixes = must(json_object_new_object())};
    subscriber->subscriptions = subscriptions;
    send_queue_init(&subscriber->queue, net, memory);
    return subscriber;
}

static size_t close_socket(struct plain_subscriber *subscriber) {
    if (subscriber->socket && !subscriber->endpoint.connects)
        handover_cancel(&subscriber->handed);
    socket_destroy(subscriber->socket);
    subscriber->socket = NULL;
    return send_queue_clear(&subscriber->queue);
}

void plain_subscriber_destroy(struct plain_subscriber *subscriber) {
    if (subscriber->socket)
        send_queue_flush(&subscriber->queue, subscriber->socket, true);
    close_socket(subscriber);
    json_object_put(subscriber->prefixes);
    free(subscriber);
}

size_t plain_subscriber_disconnect(struct plain_subscriber *subscriber) {
    json_object_put(subscriber->prefixes);
    subscriber->prefixes = must(json_object_new_object());
    if (subscriber->socket)
        socket_set(subscriber->socket, ZMQ_LINGER, 0);
    return close_socket(subscriber);
}

/* The message is one byte, 1 to subscribe or 0 to unsubscribe, followed by the prefix. libzmq also
 * reports the end of a connection as unsubscriptions. */
static void on_subscription(void *context, struct parts *parts) {
    struct plain_subscriber *subscriber = context;
    const char *notice = zmq_msg_data(&parts->list[0]);
    size_t size = zmq_msg_size(&parts->list[0]);
    if (!size || size > sizeof(struct topic) + 1 || memchr(notice + 1, 0, size - 1))
        return;
    char *prefix = must(strndup(notice + 1, size - 1));
    if (*notice == 1)
        json_object_object_add(subscriber->prefixes, prefix, NULL);
    else if (*notice == 0)
        json_object_object_del(subscriber->prefixes, prefix);
    *subscriber->subscriptions += *notice == 1;
    free(prefix);
}

static bool before_sleep(void *context) {
    struct plain_subscriber *subscriber = context;
    return send_queue_flush(&subscriber->queue, subscriber->socket, false);
}

/* The send queue enforces `hwm`. libzmq's own limit is off, because it drops results silently. */
static bool open_socket(struct plain_subscriber *subscriber, int carrier, struct error *error) {
    const struct socket_option options[] = {
        {ZMQ_SNDHWM, 0}, {ZMQ_XPUB_VERBOSE, true}, {ZMQ_USE_FD, carrier}, {0}};
    struct socket_handler handler = {subscriber, on_subscription, before_sleep};
    subscriber->socket =
        socket_create(subscriber->queue.net, &subscriber->endpoint, options, &handler, error);
    return subscriber->socket;
}

bool plain_subscriber_connect(struct plain_subscriber *subscriber, struct error *error) {
    return open_socket(subscriber, -1, error);
}

static void name_after_peer(struct plain_subscriber *subscriber, int connection) {
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    struct ucred user = {0};
    char host[INET6_ADDRSTRLEN], port[8];
    if (getpeername(connection, (struct sockaddr *)&address, &size))
        return;
    if (address.ss_family == AF_UNIX) {
        getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &user, &(socklen_t){sizeof user});
        if (user.pid > 0 && user.pid != getpid())
            snprintf(subscriber->name, sizeof subscriber->name, "the subscriber with pid %d",
                     user.pid);
    } else if (!getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                            NI_NUMERICHOST | NI_NUMERICSERV)) {
        snprintf(subscriber->name, sizeof subscriber->name, "the subscriber at %s:%s", host, port);
    }
}

/* With a carrier, libzmq uses only the transport of the address. A tcp address stays, because it
 * decides who is admitted. An ipc address is replaced, because its file is the listener's. */
void plain_subscriber_accept(struct plain_subscriber *subscriber, int connection) {
    char *address = subscriber->endpoint.address;
    if (strncmp(address, "ipc:", strlen("ipc:")) == 0)
        snprintf(address, ADDRESS_SIZE, "ipc://@subscriber");
    name_after_peer(subscriber, connection);
    struct handed_connection *handed = &subscriber->handed;
    bool begun = handover_begin(connection, handed);
    struct error error;
    if (connection_limit_admits(handed->carrier) &&
        !open_socket(subscriber, handed->carrier, &error)) {
        error_prefix(&error, "refused %s on %s", subscriber->name, subscriber->origin->address);
        net_warn(subscriber->queue.net, &error);
    }
    /* Binding empties the address, because a carrier has none. From then on libzmq owns it. */
    if (begun && !subscriber->socket && *address) {
        handover_cancel(handed);
        close(handed->carrier);
    }
}

bool plain_subscriber_has_left(const struct plain_subscriber *subscriber) {
    return !subscriber->endpoint.connects &&
           (!subscriber->socket || (!json_object_object_length(subscriber->prefixes) &&
                                    handover_is_closed(&subscriber->handed)));
}

/* Whether a prefix agrees with `text` in at most its first `length` characters. Without a topic
 * part, a prefix applies to the header, and libzmq compares it. */
static bool has_prefix(const struct plain_subscriber *subscriber, const char *text, size_t length) {
    enum { COMPARED_MAX = 256 }; /* more would slow the loop, so libzmq alone compares them */
    if (json_object_object_length(subscriber->prefixes) > COMPARED_MAX)
        return true;
    json_object_object_foreach(subscriber->prefixes, prefix, unused) {
        (void)unused;
        if (!subscriber->endpoint.dialect->has_topic ||
            strncmp(text, prefix, MIN(length, strlen(prefix))) == 0)
            return true;
    }
    return false;
}

bool plain_subscriber_wants(const struct plain_subscriber *subscriber, const struct topic *topic) {
    return json_object_object_length(subscriber->prefixes) &&
           has_prefix(subscriber, topic_text(topic).text, SIZE_MAX);
}

bool plain_subscriber_reads(const struct plain_subscriber *subscriber, const struct name *stream) {
    const struct name *only = &subscriber->endpoint.topic.stream;
    return (!*only->text || name_equal(only, stream)) &&
           has_prefix(subscriber, topic_text(&(struct topic){*stream}).text,
                      strlen(stream->text) + 1);
}
