#include "daemon/net/subscriber.h"

#include <string.h>

#include "daemon/net/zeromq_results.h"
#include "proto/value/table.h"
#include "proto/wire/fields.h"

enum { RESULT_CREDIT_MAX = 32, STOP_DELAY_MAX_MS = 3000 };

/* A subscriber is named in the log when its stream has waited for it at so many ticks in a row. */
enum { FULL_TICKS_LOGGED = 3 };

/* For a local client that is not in mode `latest`, returning a result is the credit for the next
 * result. */
static bool can_take_result(const struct client *client) {
    const struct local_connection *connection = client->peer.connection;
    return connection
               ? local_can_borrow(connection) && (client->credit || client->mode != DELIVERY_LATEST)
               : client->credit && client->unsent->bytes < client->net->settings.queue_bytes;
}

static bool send_chain_if_new(struct client *client, const struct result *result) {
    bool changed = fields_copy_chain_fields(&client->annotations_sent, &result->header.annotations);
    if (!changed && client->revision_sent == result->header.revision)
        return true;
    client->revision_sent = result->header.revision;
    return client_send(client,
                       &(struct message){MESSAGE_CHAIN, .revision = client->revision_sent,
                                         .annotations = client->annotations_sent},
                       result->chain);
}

/* Returns false if the result is lost. */
static bool send_oldest(struct client *client) {
    const struct peer *peer = &client->peer;
    if (peer->connection) {
        bool lent =
            local_lend(peer->connection, backlog_pop(&client->backlog), client->reads_tables);
        client->skipped += !lent;
        return lent;
    }
    if (!peer_begin_message(peer, &(struct message){MESSAGE_RESULT}, true)) {
        client_reset(client);
        return false;
    }
    struct result *result = backlog_pop(&client->backlog);
    socket_send(peer->socket, result_text(result), strlen(result_text(result)), true);
    zeromq_send_result(result, peer->socket, client->net->loans, client->unsent);
    return true;
}

void subscriber_flush(struct client *client) {
    const struct peer *peer = &client->peer;
    while (client->backlog.oldest && can_take_result(client) &&
           send_chain_if_new(client, client->backlog.oldest->result)) {
        uint64_t received_ns = client->backlog.oldest->result->header.received_ns;
        if (send_oldest(client)) {
            latency_add(&client->latency, latency_since(received_ns));
            client->credit -= client->credit > 0;
            client->delivered++;
        }
        client->progress_ms = uv_now(client->net->loop);
    }
    if (client->subscribed && client->topic_removed && !client->removal_told &&
        !client->backlog.oldest) {
        client->removal_told = true;
        peer_send(peer, &(struct message){MESSAGE_ERROR, .reason = client->failure}, NULL);
    }
}

static bool fail_for_table(const struct topic *topic, struct error *error) {
    return FAIL(error,
                "the results of %s/%s are tables, which this client cannot read; upgrade the "
                "client, or add \"tables\": true to its `subscribe` message",
                topic->stream.text, topic->output.text);
}

static void refuse_table(struct client *client) {
    if (client->table_refused)
        return;
    client->table_refused = true;
    fail_for_table(&client->topic, &client->failure);
    client_send(client, &(struct message){MESSAGE_ERROR, .reason = client->failure}, NULL);
}

void subscriber_review_topic(struct client *client) {
    const struct net_callbacks *callbacks = &client->net->callbacks;
    struct topic_counts counts = {0};
    struct error unknown;
    if (!client->subscribed)
        return;
    if (!callbacks->find_topic(callbacks->context, &client->topic, &counts, &unknown)) {
        client->topic_removed = true;
        client->table_refused = false;
        error_set(&client->failure,
                  "%s/%s has no more results, because `rimlight remove` or a reload has removed "
                  "that topic; `rimlight status` lists the outputs",
                  client->topic.stream.text, client->topic.output.text);
        subscriber_flush(client);
        return;
    }
    client->skips = client->mode == DELIVERY_SKIP || counts.skips_slow_readers;
    if (client->topic_removed)
        *client->failure.text = '\0';
    client->topic_removed = client->removal_told = false;
    if (counts.is_table && !client->reads_tables) {
        refuse_table(client);
    } else if (client->table_refused) {
        client->table_refused = false;
        *client->failure.text = '\0';
    }
}

bool subscriber_start(struct client *client, const struct message *message,
                      const struct topic_counts *counts, struct error *error) {
    if (counts->is_table && !message->tables)
        return fail_for_table(&message->topic, error);
    if (!subscriber_wants(client, &message->topic, true) || client->mode != message->mode ||
        client->reads_tables != message->tables)
        backlog_clear(&client->backlog);
    client->reads_tables = message->tables;
    client->table_refused = client->topic_removed = client->removal_told = false;
    client->subscribed = true;
    client->topic = message->topic;
    client->mode = message->mode;
    client->skips = client->mode == DELIVERY_SKIP || counts->skips_slow_readers;
    client->sampled = message->sampled;
    client->credit = client->revision_sent = 0;
    *client->failure.text = '\0';
    struct message answer = {MESSAGE_SUBSCRIBED,
                             .topic = message->topic,
                             .seq = counts->seq,
                             .missing = counts->missing,
                             .frame_step = counts->frame_step,
                             .instance = client->net->settings.instance};
    if (client_send(client, &answer, NULL))
        subscriber_add_credit(client, message->credit);
    return true;
}

void subscriber_add_credit(struct client *client, uint64_t credit) {
    uint64_t most = client->mode == DELIVERY_LATEST ? 1 : RESULT_CREDIT_MAX;
    client->credit += MIN(credit, most - client->credit);
    subscriber_flush(client);
}

bool subscriber_wants(const struct client *client, const struct topic *topic, bool sampled) {
    return client->subscribed && (sampled || !client->sampled) &&
           topic_equal(&client->topic, topic);
}

void subscriber_report_failure(struct client *client, const struct error *reason) {
    if (!*client->failure.text && !client->sampled)
        client_send(client, &(struct message){MESSAGE_ERROR, .reason = *reason}, NULL);
    client->failure = *reason;
}

bool subscriber_is_skipping(const struct client *client) {
    return client->skips && client->mode != DELIVERY_LATEST &&
           (quota_is_full(&client->backlog.quota) ||
            (client->is_stalled && !can_take_result(client)));
}

bool subscriber_announce(struct client *client) {
    if (!client->peer.connection || !can_take_result(client))
        return false;
    local_announce(client->peer.connection);
    return true;
}

static void skip_backlog(struct client *client) {
    client->skipped += client->backlog.count;
    backlog_clear(&client->backlog);
}

void subscriber_deliver(struct client *client, struct result *result) {
    if (!client->reads_tables && is_table(&result->header.annotations)) {
        refuse_table(client);
        return;
    }
    if (!client->topic_removed)
        *client->failure.text = '\0';
    if (subscriber_is_skipping(client)) {
        client->skipped++;
        return;
    }
    client->is_stalled = false;
    if (client->mode == DELIVERY_LATEST)
        skip_backlog(client);
    backlog_push(&client->backlog, result_ref(result));
    subscriber_flush(client);
}

bool subscriber_is_full(const struct client *client) {
    return client->mode == DELIVERY_ALL && !client->skips && !client->topic_removed &&
           quota_is_full(&client->backlog.quota);
}

bool subscriber_has_unsent(const struct client *client) {
    const struct local_connection *connection = client->peer.connection;
    return client->subscribed && client->mode != DELIVERY_LATEST && !client->is_stalled &&
           (client->backlog.oldest || (connection && local_has_unsent(connection)));
}

static void report_hold_up(const struct client *client) {
    struct error warning;
    error_set(&warning,
              "the stream %s is waiting for %s, which reads %s/%s too slowly; close that "
              "subscriber, or set slow-readers = skip",
              client->topic.stream.text, client_text(client).text, client->topic.stream.text,
              client->topic.output.text);
    net_warn(client->net, &warning);
}

bool subscriber_check_progress(struct client *client, struct error *reason) {
    const struct net_context *net = client->net;
    const char *stream = client->topic.stream.text;
    client->full_ticks = subscriber_is_full(client) ? client->full_ticks + 1 : 0;
    if (client->full_ticks == FULL_TICKS_LOGGED)
        report_hold_up(client);
    if (client->mode == DELIVERY_LATEST || !quota_is_full(&client->backlog.quota))
        client->progress_ms = uv_now(net->loop);
    bool has_stalled =
        (double)(uv_now(net->loop) - client->progress_ms) > 1000 * net->settings.stall_s;
    if (has_stalled && client->skips) { /* so that a forgotten client holds little memory */
        client->is_stalled = true;
        skip_backlog(client);
    } else if (has_stalled)
        return FAIL(reason,
                    "cut off after keeping %s waiting for %g s; read and release results sooner, "
                    "subscribe in mode \"skip\" or \"latest\", or raise the daemon's --stall",
                    stream, net->settings.stall_s);
    client->delayed_ticks += net->closed && subscriber_has_unsent(client);
    return client->delayed_ticks * CLIENT_TICK_MS < STOP_DELAY_MAX_MS ||
           FAIL(reason, "cut off with %zu results of %s unread, because the daemon is stopping",
                client->backlog.count, stream);
}
