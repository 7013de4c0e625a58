#include "daemon/net/server.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/net/client.h"

enum {
    /* Credit bounds the results among these; the rest are short, such as a queue's worth of acks.
     */
    MESSAGES_OUT_PER_PEER = 4 * QUOTA_ITEMS_MAX,
    TICK_MS = 1000,
};

struct server {
    struct net_context *net;
    struct socket *socket;
    uv_timer_t timer; /* runs only while there are clients */
    struct client *clients[CLIENTS_MAX];
    size_t count;
    uint64_t cut_off;
    bool closed;
};

/* A message, and the parts that follow it. */
struct request {
    struct peer peer;
    struct message message;
    zmq_msg_t *parts;
    size_t part_count;
};

/* Clients are freed only here, so that a failed send never pulls one from under its caller. */
static void sweep(struct server *server) {
    size_t kept = 0;
    for (size_t i = 0; i < server->count; i++) {
        if (client_is_in_use(server->clients[i]))
            server->clients[kept++] = server->clients[i];
        else
            client_destroy(server->clients[i]);
    }
    server->count = kept;
    if (!kept)
        uv_timer_stop(&server->timer);
}

static void on_tick(uv_timer_t *timer) {
    struct server *server = timer->data;
    const struct net_callbacks *callbacks = &server->net->callbacks;
    for (size_t i = 0; i < server->count; i++) {
        struct error reason;
        if (!client_tick(server->clients[i], server->closed, &reason)) {
            server->cut_off++;
            error_set(&reason, "a subscriber was %s", reason.text);
            callbacks->on_warning(callbacks->context, reason.text);
        }
    }
    sweep(server);
    callbacks->on_change(callbacks->context);
}

static struct client *find_client(const struct server *server, const struct peer *peer) {
    for (size_t i = 0; i < server->count; i++) {
        const struct peer *known = &server->clients[i]->peer;
        if (known->id_size == peer->id_size && memcmp(known->id, peer->id, peer->id_size) == 0)
            return server->clients[i];
    }
    return NULL;
}

static struct client *find_or_add_client(struct server *server, const struct peer *peer,
                                         struct error *error) {
    struct client *client = find_client(server, peer);
    if (client)
        return client;
    sweep(server);
    if (server->count == CLIENTS_MAX) {
        error_set(error, "the limit of %d clients is reached; close one, or use the plain sockets",
                  CLIENTS_MAX);
        return NULL;
    }
    if (!server->count)
        uv_timer_start(&server->timer, on_tick, TICK_MS, TICK_MS);
    return server->clients[server->count++] = client_create(server->net, peer);
}

static bool on_hello(struct server *server, struct request *request, struct error *error) {
    struct client *client = find_or_add_client(server, &request->peer, error);
    if (client)
        client_greet(client);
    return client;
}

static bool on_frame(struct server *server, struct request *request, struct error *error) {
    if (server->closed)
        return true;
    struct client *client = find_or_add_client(server, &request->peer, error);
    if (client)
        frame_receive(server->net, &client->sender, request->message.id, request->parts,
                      request->part_count);
    return client;
}

static bool on_subscribe(struct server *server, struct request *request, struct error *error) {
    const struct net_callbacks *callbacks = &server->net->callbacks;
    if (!callbacks->check_output(callbacks->context, &request->message.topic.output, error))
        return false;
    struct client *client = find_or_add_client(server, &request->peer, error);
    if (client)
        client_subscribe(client, &request->message);
    return client;
}

static void on_credit(struct server *server, struct request *request) {
    static const char reason[] = "credit came without a subscription; subscribe again";
    struct client *client = find_client(server, &request->peer);
    if (client && client->subscribed) {
        client_add_credit(client, request->message.credit);
        return;
    }
    if (client)
        client_forget(client);
    struct message bye = {MESSAGE_BYE};
    error_set(&bye.reason, "%s", reason);
    peer_send(&request->peer, &bye, false);
}

static void on_status(struct server *server, struct request *request) {
    const struct net_callbacks *callbacks = &server->net->callbacks;
    char *status = callbacks->write_status(callbacks->context);
    if (peer_send(&request->peer, &(struct message){MESSAGE_STATUS}, true))
        socket_send(server->socket, status, strlen(status), false);
    free(status);
}

static void on_ping(struct server *server, struct request *request) {
    struct message ping = {MESSAGE_PING, .instance = server->net->settings.instance};
    peer_send(&request->peer, &ping, false);
}

static void on_bye(struct server *server, struct request *request) {
    struct client *client = find_client(server, &request->peer);
    if (client)
        client_forget(client);
}

static bool answer(struct server *server, struct request *request, struct error *error) {
    switch (request->message.type) {
    case MESSAGE_HELLO:
        return on_hello(server, request, error);
    case MESSAGE_FRAME:
        return on_frame(server, request, error);
    case MESSAGE_SUBSCRIBE:
        return on_subscribe(server, request, error);
    case MESSAGE_CREDIT:
        on_credit(server, request);
        return true;
    case MESSAGE_STATUS:
        on_status(server, request);
        return true;
    case MESSAGE_PING:
        on_ping(server, request);
        return true;
    case MESSAGE_BYE:
        on_bye(server, request);
        return true;
    default:
        return FAIL(error, "only the daemon sends \"%s\" messages",
                    message_type_names[request->message.type]);
    }
}

/* ROUTER gives [id, message, ...], or from a REQ socket [id, "", message, ...]. */
static void on_message(void *context, struct parts *parts) {
    struct server *server = context;
    struct request request = {.peer.socket = server->socket};
    struct peer *peer = &request.peer;
    peer->id_size = MIN(zmq_msg_size(&parts->list[0]), sizeof peer->id);
    memcpy(peer->id, zmq_msg_data(&parts->list[0]), peer->id_size);
    peer->delimited = parts->count > 2 && !zmq_msg_size(&parts->list[1]);
    zmq_msg_t *text = &parts->list[1 + peer->delimited];
    request.parts = text + 1;
    request.part_count = parts->count - 2 - peer->delimited;

    struct message refusal = {MESSAGE_ERROR};
    if (!message_parse(zmq_msg_data(text), zmq_msg_size(text), &request.message, &refusal.reason) ||
        !answer(server, &request, &refusal.reason))
        peer_send(peer, &refusal, false);
    server->net->callbacks.on_change(server->net->callbacks.context);
}

struct server *server_create(struct net_context *net, struct endpoint *endpoint,
                             struct error *error) {
    const struct socket_option options[] = {{ZMQ_SNDHWM, MESSAGES_OUT_PER_PEER},
                                            {ZMQ_RCVHWM, endpoint->hwm},
                                            {ZMQ_ROUTER_MANDATORY, true},
                                            {ZMQ_ROUTER_HANDOVER, true},
                                            {0}};
    struct server *server = must(calloc(1, sizeof *server));
    server->net = net;
    server->socket =
        socket_create(net, endpoint, options, &(struct socket_handler){server, on_message}, error);
    if (!server->socket) {
        free(server);
        return NULL;
    }
    uv_timer_init(net->loop, &server->timer);
    server->timer.data = server;
    return server;
}

static void on_closed(uv_handle_t *timer) {
    free(timer->data);
}

void server_destroy(struct server *server) {
    if (!server)
        return;
    for (size_t i = 0; i < server->count; i++) {
        client_dismiss(server->clients[i], "the daemon is stopping");
        client_destroy(server->clients[i]);
    }
    socket_destroy(server->socket);
    uv_close((uv_handle_t *)&server->timer, on_closed);
}

bool server_wants(const struct server *server, const struct topic *topic) {
    for (size_t i = 0; i < server->count; i++)
        if (client_wants(server->clients[i], topic))
            return true;
    return false;
}

void server_deliver(struct server *server, struct result *result) {
    for (size_t i = 0; i < server->count; i++)
        if (client_wants(server->clients[i], &result->topic))
            client_deliver(server->clients[i], result);
}

bool server_is_full(const struct server *server, const struct name *stream) {
    for (size_t i = 0; i < server->count; i++) {
        const struct client *client = server->clients[i];
        if (client_is_full(client) && name_equal(&client->topic.stream, stream))
            return true;
    }
    return false;
}

bool server_is_empty(const struct server *server) {
    for (size_t i = 0; i < server->count; i++)
        if (client_is_owed_results(server->clients[i]))
            return false;
    return true;
}

void server_close(struct server *server) {
    server->closed = true;
}

void server_add_usage(const struct server *server, struct net_usage *usage) {
    for (size_t i = 0; i < server->count; i++) {
        usage->clients += client_is_in_use(server->clients[i]);
        usage->subscribers += server->clients[i]->subscribed;
    }
    usage->cut_off += server->cut_off;
}
