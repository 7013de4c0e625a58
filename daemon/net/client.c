#include "daemon/net/client.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/net/producer.h"
#include "daemon/net/subscriber.h"

bool client_send(struct client *client, const struct message *message, const char *body) {
    bool sent = peer_send(&client->peer, message, body);
    if (!sent)
        client_reset(client);
    return sent;
}

bool client_tick(struct client *client, bool ping, struct error *reason) {
    if (client->peer.connection)
        local_tick(client->peer.connection);
    if (!client->is_producer && !client->subscribed && !client->awaits_answer)
        return true;
    producer_tick(client);
    /* libzmq reports a disconnected peer only to a sender, so the ping is what detects one. */
    if (ping && client->peer.connection)
        local_report_freed_pools(client->peer.connection);
    else if (ping)
        client_send(client, &(struct message){MESSAGE_PING}, NULL);
    if (subscriber_check_progress(client, reason))
        return true;
    client_disconnect(client, reason->text, true);
    return false;
}

struct client_text client_text(const struct client *client) {
    struct client_text out;
    int used = snprintf(out.text, sizeof out.text, "client %" PRIu64, client->sender.number);
    if (client->peer.connection)
        snprintf(out.text + used, sizeof out.text - (size_t)used, " (process %d)",
                 local_peer_pid(client->peer.connection));
    return out;
}

void client_await_answer(struct client *client) {
    client->awaits_answer = true;
}

void client_answer(struct client *client, const struct message *answer, const char *body) {
    client->awaits_answer = false;
    peer_send(&client->peer, answer, body);
}

struct client *client_create(struct net_context *net, const struct peer *peer) {
    struct client *client = must(malloc(sizeof *client));
    *client = (struct client){
        .net = net,
        .peer = *peer,
        .backlog.quota.bound = net->settings.queue_bytes,
        .unsent = byte_account_create(),
        .progress_ms = uv_now(net->loop),
    };
    producer_init(client);
    return client;
}

struct client *client_create_local(struct net_context *net, int socket,
                                   struct local_handler handler) {
    struct client *client = handler.context = client_create(net, &(struct peer){0});
    client->sender.unadmitted_max = 0;
    client->peer.connection = local_create(net, socket, &client->sender, &handler);
    return client;
}

void client_reset(struct client *client) {
    client->is_producer = client->subscribed = client->awaits_answer = client->is_stalled = false;
    client->ticks_to_welcome = 0;
    backlog_clear(&client->backlog);
}

void client_disconnect(struct client *client, const char *reason, bool cut_off) {
    struct message bye = {MESSAGE_BYE, .cut_off = cut_off};
    error_set(&bye.reason, "%s", reason);
    peer_send(&client->peer, &bye, NULL);
    client_reset(client);
    if (client->peer.connection)
        local_close(client->peer.connection);
}

bool client_is_in_use(const struct client *client) {
    const struct local_connection *connection = client->peer.connection;
    return client->is_producer || client->subscribed || client->awaits_answer ||
           client->sender.counts.in_flight ||
           (connection && (local_is_open(connection) || local_is_busy(connection)));
}

void client_destroy(struct client *client) {
    client_reset(client);
    local_destroy(client->peer.connection);
    byte_account_unref(client->unsent);
    free(client);
}
