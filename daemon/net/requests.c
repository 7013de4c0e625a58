#include "daemon/net/requests.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/net/producer.h"
#include "daemon/net/subscriber.h"
#include "daemon/net/zeromq_frames.h"

bool request_needs_client(const struct request *request) {
    enum message_type type = request->message.type;
    return type == MESSAGE_HELLO || type == MESSAGE_FRAME || type == MESSAGE_SUBSCRIBE ||
           message_is_change(type);
}

static bool on_hello(struct net_context *net, const struct request *request, struct error *error) {
    (void)net, (void)error;
    producer_hello(request->client, &request->message, request->has_other_producer);
    return true;
}

static bool on_frame(struct net_context *net, const struct request *request, struct error *error) {
    (void)error;
    if (!net->closed)
        zeromq_read_frames(net, &request->client->sender, request->message.id, request->parts,
                           request->part_count);
    return true;
}

static bool on_subscribe(struct net_context *net, const struct request *request,
                         struct error *error) {
    struct topic_counts counts;
    if (!net->callbacks.find_topic(net->callbacks.context, &request->message.topic, &counts, error))
        return false;
    return subscriber_start(request->client, &request->message, &counts, error);
}

static bool on_credit(struct net_context *net, const struct request *request, struct error *error) {
    (void)net, (void)error;
    static const struct message bye = {
        MESSAGE_BYE, .reason = {"credit was sent without a subscription; subscribe again"}};
    struct client *client = request->client;
    if (client && client->subscribed)
        subscriber_add_credit(client, request->message.credit);
    else if (client)
        client_disconnect(client, bye.reason.text, false);
    else
        peer_send(&request->peer, &bye, NULL);
    return true;
}

static bool on_query(struct net_context *net, const struct request *request, struct error *error) {
    if (request->peer.connection)
        return FAIL(error,
                    "the answer may be too long for the local socket; ask the serve endpoint");
    char *answer = net->callbacks.describe(net->callbacks.context, &request->message, error);
    if (!answer)
        return false;
    peer_send(&request->peer, &(struct message){request->message.type}, answer);
    free(answer);
    return true;
}

static bool on_change_request(struct net_context *net, const struct request *request,
                              struct error *error) {
    if (!request->may_change)
        return FAIL(error,
                    "a change needs the local socket or an admin key; on the daemon's machine, "
                    "join the group that owns %s",
                    net->settings.endpoints.local);
    if (net->stopping || request->client->awaits_answer)
        return FAIL(error, net->stopping ? "the daemon is stopping"
                                         : "another change is in progress; wait for its answer");
    char *text = must(request->part_count
                          ? strndup(zmq_msg_data(request->parts), zmq_msg_size(request->parts))
                          : strdup(""));
    bool taken = net->callbacks.on_change_request(
        net->callbacks.context, request->client->sender.number, &request->message, text, error);
    if (taken)
        client_await_answer(request->client);
    free(text);
    return taken;
}

static bool on_ping(struct net_context *net, const struct request *request, struct error *error) {
    const struct client *client = request->client;
    struct topic_counts counts = {0};
    if (client && client->subscribed)
        net->callbacks.find_topic(net->callbacks.context, &client->topic, &counts, error);
    struct message ping = {MESSAGE_PING, request->message.id, .seq = counts.seq,
                           .missing = counts.missing, .instance = net->settings.instance};
    if (client && client->subscribed)
        ping.reason = client->failure;
    snprintf(ping.local, sizeof ping.local, "%s", net->settings.endpoints.local);
    peer_send(&request->peer, &ping, NULL);
    return true;
}

static bool on_bye(struct net_context *net, const struct request *request, struct error *error) {
    (void)net, (void)error;
    if (request->client)
        client_reset(request->client);
    return true;
}

bool request_answer(struct net_context *net, const struct request *request, struct error *error) {
    static bool (*const handlers[MESSAGE_TYPES])(struct net_context *, const struct request *,
                                                 struct error *) = {
        [MESSAGE_HELLO] = on_hello,         [MESSAGE_FRAME] = on_frame,
        [MESSAGE_SUBSCRIBE] = on_subscribe, [MESSAGE_CREDIT] = on_credit,
        [MESSAGE_STATUS] = on_query,        [MESSAGE_CONFIG] = on_query,
        [MESSAGE_STAGES] = on_query,        [MESSAGE_HISTORY] = on_query,
        [MESSAGE_PING] = on_ping,           [MESSAGE_BYE] = on_bye,
    };
    enum message_type type = request->message.type;
    if (message_is_change(type))
        return on_change_request(net, request, error);
    return handlers[type] ? handlers[type](net, request, error)
                          : FAIL(error, "the daemon does not accept \"%s\" messages here",
                                 message_type_names[type]);
}
