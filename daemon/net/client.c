#include "daemon/net/client.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/net/sending.h"

enum {
    FRAME_CREDIT = 8,
    FRAME_CREDIT_BATCH = FRAME_CREDIT / 2,
    RESULT_CREDIT_MAX = 32,
    STOP_DELAY_MAX_MS = 3000,
    HEAD_START_TICKS =
        2, /* after a restart, for subscribers to return before the producers go on */
};

static bool begin_message(const struct peer *peer, const struct message *message, bool more) {
    if (!socket_send(peer->socket, peer->id, peer->id_size, true))
        return false;
    if (peer->delimited)
        socket_send(peer->socket, "", 0, true);
    char *text = message_write(message);
    socket_send(peer->socket, text, strlen(text), more);
    free(text);
    return true;
}

bool peer_send(const struct peer *peer, const struct message *message, const char *body) {
    if (!peer->connection)
        return begin_message(peer, message, body) &&
               (!body || socket_send(peer->socket, body, strlen(body), false));
    local_send(peer->connection, message, body);
    return true;
}

/* A client that has missed a message can no longer trust its counts, so it must start afresh. */
static bool check_sent(struct client *client, bool sent) {
    if (!sent)
        client_forget(client);
    return sent;
}

static bool tell(struct client *client, const struct message *message) {
    return check_sent(client, peer_send(&client->peer, message, NULL));
}

/* As a producer */

/* A local client needs no credit: it has only so many slots. */
static void on_admitted(void *context) {
    struct client *client = context;
    if (client->greeted && !client->peer.connection &&
        ++client->credit_owed == FRAME_CREDIT_BATCH) {
        client->credit_owed = 0;
        tell(client, &(struct message){MESSAGE_CREDIT, .credit = FRAME_CREDIT_BATCH});
    }
}

static void on_ended(void *context, const struct frame *frame, const struct error *reason) {
    struct client *client = context;
    enum outcome outcome = loss_outcome(frame->loss);
    if (client->peer.connection) {
        local_acknowledge(client->peer.connection, frame->id, outcome, reason);
        return;
    }
    struct message ack = {MESSAGE_ACK, .id = frame->id, .outcome = outcome};
    if (reason)
        ack.reason = *reason;
    tell(client, &ack);
}

static void welcome(struct client *client) {
    const struct net_settings *settings = &client->net->settings;
    struct message message = {MESSAGE_WELCOME,
                              .credit = FRAME_CREDIT - MIN(client->sender.held, FRAME_CREDIT),
                              .max_frame = settings->max_frame, .instance = settings->instance};
    if (client->has_rival)
        error_set(&message.reason, RIVALS, client->sender.stream.text);
    client->credit_owed = 0;
    tell(client, &message);
}

void client_greet(struct client *client, const struct message *message, bool has_rival) {
    client->greeted = true;
    client->has_rival = has_rival;
    if (*message->stream.text)
        client->sender.stream = message->stream;
    if (!(client->ticks_to_welcome = message->again ? HEAD_START_TICKS : 0))
        welcome(client);
}

/* As a subscriber */

/* Locally, returning a result is the credit for the next, unless only the newest is wanted. */
static bool can_take_result(const struct client *client) {
    const struct local_connection *connection = client->peer.connection;
    return connection
               ? local_can_borrow(connection) && (client->credit || client->mode == DELIVERY_ALL)
               : client->credit && client->unsent->bytes < client->net->settings.queue_bytes;
}

static bool tell_chain(struct client *client, const struct result *result) {
    if (client->revision_told == result->header.revision)
        return true;
    client->revision_told = result->header.revision;
    return check_sent(client,
                      peer_send(&client->peer,
                                &(struct message){MESSAGE_CHAIN, .revision = client->revision_told},
                                result->chain));
}

static void end_with_result(struct client *client, struct result *result) {
    socket_send(client->peer.socket, result_text(result), strlen(result_text(result)), true);
    result_send(result, false, client->peer.socket, client->net->loans, client->unsent);
}

void client_flush(struct client *client) {
    const struct peer *peer = &client->peer;
    while (client->backlog.oldest && can_take_result(client) &&
           tell_chain(client, client->backlog.oldest->result)) {
        latency_add(&client->latency, client->backlog.oldest->result->header.received_ns);
        if (peer->connection)
            local_lend(peer->connection, backlog_pop(&client->backlog));
        else if (check_sent(client, begin_message(peer, &(struct message){MESSAGE_RESULT}, true)))
            end_with_result(client, backlog_pop(&client->backlog));
        client->credit -= client->credit > 0;
        client->delivered++;
        client->moved_ms = uv_now(client->net->loop);
    }
}

void client_subscribe(struct client *client, const struct message *message,
                      const struct topic_counts *counts) {
    if (!client_wants(client, &message->topic, true) || client->mode != message->mode)
        backlog_clear(&client->backlog);
    client->subscribed = true;
    client->topic = message->topic;
    client->mode = message->mode;
    client->sampled = message->sampled;
    client->credit = client->revision_told = 0;
    *client->failure.text = '\0';
    struct message answer = {MESSAGE_SUBSCRIBED,
                             .topic = message->topic,
                             .seq = counts->seq,
                             .missing = counts->missing,
                             .frame_step = counts->frame_step,
                             .instance = client->net->settings.instance};
    if (tell(client, &answer))
        client_add_credit(client, message->credit);
}

void client_add_credit(struct client *client, uint64_t credit) {
    uint64_t most = client->mode == DELIVERY_LATEST ? 1 : RESULT_CREDIT_MAX;
    client->credit += MIN(credit, most - client->credit);
    client_flush(client);
}

bool client_wants(const struct client *client, const struct topic *topic, bool sampled) {
    return client->subscribed && (sampled || !client->sampled) &&
           topic_equal(&client->topic, topic);
}

void client_report_failure(struct client *client, const struct error *reason) {
    if (!*client->failure.text && !client->sampled)
        tell(client, &(struct message){MESSAGE_ERROR, .reason = *reason});
    client->failure = *reason;
}

void client_deliver(struct client *client, struct result *result) {
    *client->failure.text = '\0';
    if (client->mode == DELIVERY_LATEST) {
        client->skipped += client->backlog.count;
        backlog_clear(&client->backlog);
    }
    backlog_push(&client->backlog, result_share(result));
    client_flush(client);
}

bool client_is_full(const struct client *client) {
    return client->mode == DELIVERY_ALL && quota_is_full(&client->backlog.quota);
}

bool client_is_owed_results(const struct client *client) {
    const struct local_connection *connection = client->peer.connection;
    return client->subscribed && client->mode == DELIVERY_ALL &&
           (client->backlog.oldest || (connection && local_is_clogged(connection)));
}

static bool check_progress(struct client *client, struct error *reason) {
    const struct net_context *net = client->net;
    const char *stream = client->topic.stream.text;
    if (!client_is_full(client))
        client->moved_ms = uv_now(net->loop);
    if ((double)(uv_now(net->loop) - client->moved_ms) > 1000 * net->settings.stall_s)
        return FAIL(reason,
                    "cut off after keeping %s waiting for %g s; read and release results sooner, "
                    "subscribe in "
                    "mode \"latest\", or raise the daemon's --stall",
                    stream, net->settings.stall_s);
    client->delayed_ticks += net->closed && client_is_owed_results(client);
    return client->delayed_ticks * CLIENT_TICK_MS < STOP_DELAY_MAX_MS ||
           FAIL(reason, "cut off with %zu results of %s unread, because the daemon is stopping",
                client->backlog.count, stream);
}

bool client_tick(struct client *client, bool ping, struct error *reason) {
    if (!client->greeted && !client->subscribed && !client->awaits_answer)
        return true;
    if (client->ticks_to_welcome && !--client->ticks_to_welcome)
        welcome(client);
    /* The ping is how we learn that a client has gone: libzmq tells only those who send. */
    if (ping && client->peer.connection)
        local_tidy(client->peer.connection);
    else if (ping)
        tell(client, &(struct message){MESSAGE_PING});
    if (check_progress(client, reason))
        return true;
    client_dismiss(client, reason->text, true);
    return false;
}

/* As the author of a change */

void client_await_answer(struct client *client) {
    client->awaits_answer = true;
}

void client_answer(struct client *client, const struct message *answer, const char *body) {
    client->awaits_answer = false;
    peer_send(&client->peer, answer, body);
}

/* Beginning and end */

struct client *client_create(struct net_context *net, const struct peer *peer) {
    struct client *client = must(malloc(sizeof *client));
    *client = (struct client){
        .net = net,
        .peer = *peer,
        .sender = {client, on_admitted, on_ended, &dialect_own, .held_max = FRAME_CREDIT,
                   .number = ++net->senders, .stream = {DEFAULT_STREAM}},
        .backlog.quota.bound = net->settings.queue_bytes,
        .unsent = byte_account_create(),
        .moved_ms = uv_now(net->loop),
    };
    return client;
}

struct client *client_create_local(struct net_context *net, int socket,
                                   struct local_handler handler) {
    struct client *client = handler.context = client_create(net, &(struct peer){0});
    client->sender.held_max = 0;
    client->peer.connection = local_create(net, socket, &client->sender, &handler);
    return client;
}

void client_forget(struct client *client) {
    client->greeted = client->subscribed = client->awaits_answer = false;
    backlog_clear(&client->backlog);
}

void client_dismiss(struct client *client, const char *reason, bool cut_off) {
    struct message bye = {MESSAGE_BYE, .cut_off = cut_off};
    error_set(&bye.reason, "%s", reason);
    peer_send(&client->peer, &bye, NULL);
    client_forget(client);
    if (client->peer.connection)
        local_close(client->peer.connection);
}

bool client_is_in_use(const struct client *client) {
    const struct local_connection *connection = client->peer.connection;
    return client->greeted || client->subscribed || client->awaits_answer ||
           client->sender.counts.in_flight ||
           (connection && (local_is_open(connection) || local_is_busy(connection)));
}

void client_destroy(struct client *client) {
    client_forget(client);
    local_destroy(client->peer.connection);
    byte_account_leave(client->unsent);
    free(client);
}
