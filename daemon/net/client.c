#include "daemon/net/client.h"

#include <stdlib.h>
#include <string.h>

enum {
    FRAME_CREDIT = 8,
    FRAME_CREDIT_BATCH = FRAME_CREDIT / 2,
    RESULT_CREDIT_MAX = 32,
    STALL_MAX_S = 10,
    STOP_DELAY_MAX_S = 3,
};

bool peer_send(const struct peer *peer, const struct message *message, bool more) {
    if (!socket_send(peer->socket, peer->id, peer->id_size, true))
        return false;
    if (peer->delimited)
        socket_send(peer->socket, "", 0, true);
    char *text = message_write(message);
    socket_send(peer->socket, text, strlen(text), more);
    free(text);
    return true;
}

/* A client that has missed a message can no longer trust its counts, so it must start afresh. */
static bool tell(struct client *client, const struct message *message, bool more) {
    bool sent = peer_send(&client->peer, message, more);
    if (!sent)
        client_forget(client);
    return sent;
}

static void on_admitted(void *context) {
    struct client *client = context;
    if (client->greeted && ++client->credit_owed == FRAME_CREDIT_BATCH) {
        client->credit_owed = 0;
        tell(client, &(struct message){MESSAGE_CREDIT, .credit = FRAME_CREDIT_BATCH}, false);
    }
}

static void on_ended(void *context, uint64_t id, enum outcome outcome, const struct error *reason) {
    struct message ack = {MESSAGE_ACK, .id = id, .outcome = outcome};
    if (reason)
        ack.reason = *reason;
    tell(context, &ack, false);
}

struct client *client_create(struct net_context *net, const struct peer *peer) {
    struct client *client = must(malloc(sizeof *client));
    *client = (struct client){
        .net = net,
        .peer = *peer,
        .sender = {client, on_admitted, on_ended, .held_max = FRAME_CREDIT,
                   .stream = {DEFAULT_STREAM}},
        .backlog.quota.bound = net->settings.backlog_bytes,
    };
    return client;
}

void client_destroy(struct client *client) {
    client_forget(client);
    free(client);
}

bool client_is_in_use(const struct client *client) {
    return client->greeted || client->subscribed || client->sender.frames;
}

void client_greet(struct client *client) {
    const struct net_settings *settings = &client->net->settings;
    client->greeted = true;
    client->credit_owed = 0;
    tell(client,
         &(struct message){MESSAGE_WELCOME, .credit = FRAME_CREDIT - client->sender.held,
                           .max_frame = settings->max_frame, .instance = settings->instance},
         false);
}

static void flush(struct client *client) {
    while (client->credit && client->backlog.oldest &&
           tell(client, &(struct message){MESSAGE_RESULT}, true)) {
        result_send(backlog_pop(&client->backlog), client->peer.socket);
        client->credit--;
        client->stalled_s = 0;
    }
}

void client_subscribe(struct client *client, const struct message *message) {
    if (!client_wants(client, &message->topic) || client->mode != message->mode)
        backlog_clear(&client->backlog);
    client->subscribed = true;
    client->topic = message->topic;
    client->mode = message->mode;
    client->credit = 0;
    struct message answer = {MESSAGE_SUBSCRIBED, .topic = message->topic,
                             .instance = client->net->settings.instance};
    if (tell(client, &answer, false))
        client_add_credit(client, message->credit);
}

void client_add_credit(struct client *client, uint64_t credit) {
    client->credit += MIN(credit, RESULT_CREDIT_MAX - client->credit);
    flush(client);
}

void client_forget(struct client *client) {
    client->greeted = client->subscribed = false;
    client->stalled_s = 0;
    backlog_clear(&client->backlog);
}

void client_dismiss(struct client *client, const char *reason) {
    struct message bye = {MESSAGE_BYE};
    error_set(&bye.reason, "%s", reason);
    if (client->greeted || client->subscribed)
        peer_send(&client->peer, &bye, false);
    client_forget(client);
}

bool client_wants(const struct client *client, const struct topic *topic) {
    return client->subscribed && topic_equal(&client->topic, topic);
}

void client_deliver(struct client *client, struct result *result) {
    if (client->mode == DELIVERY_LATEST)
        backlog_clear(&client->backlog);
    backlog_push(&client->backlog, result_share(result));
    flush(client);
}

bool client_is_full(const struct client *client) {
    return client->mode == DELIVERY_ALL && quota_is_full(&client->backlog.quota);
}

bool client_is_owed_results(const struct client *client) {
    return client->mode == DELIVERY_ALL && client->backlog.oldest;
}

static bool check_progress(struct client *client, bool stopping, struct error *reason) {
    const char *stream = client->topic.stream.text;
    client->stalled_s = client_is_full(client) ? client->stalled_s + 1 : 0;
    if (client->stalled_s > STALL_MAX_S)
        return FAIL(reason,
                    "cut off after keeping %s waiting for %d s; read and give credit sooner, or "
                    "subscribe in mode \"latest\"",
                    stream, STALL_MAX_S);
    client->delayed_s += stopping && client_is_owed_results(client);
    return client->delayed_s < STOP_DELAY_MAX_S ||
           FAIL(reason, "cut off with %zu results of %s unread, because the daemon is stopping",
                client->backlog.count, stream);
}

bool client_tick(struct client *client, bool stopping, struct error *reason) {
    if (!client->greeted && !client->subscribed)
        return true;
    /* The ping is also how we learn that a client has gone: libzmq tells only those who send. */
    struct message ping = {MESSAGE_PING, .instance = client->net->settings.instance};
    if (!tell(client, &ping, false) || check_progress(client, stopping, reason))
        return true;
    client_dismiss(client, reason->text);
    return false;
}
