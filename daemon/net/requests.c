#include "daemon/net/requests.h"

#include <stdio.h>
#include <stdlib.h>

bool request_needs_client(const struct request *request) {
    enum message_type type = request->message.type;
    return type == MESSAGE_HELLO || type == MESSAGE_FRAME || type == MESSAGE_SUBSCRIBE;
}

static bool on_hello(struct net_context *net, const struct request *request, struct error *error) {
    (void)net, (void)error;
    client_greet(request->client, &request->message);
    return true;
}

static bool on_frame(struct net_context *net, const struct request *request, struct error *error) {
    (void)error;
    if (!net->closed)
        frame_receive(net, &request->client->sender, request->message.id, request->parts,
                      request->part_count);
    return true;
}

static bool on_subscribe(struct net_context *net, const struct request *request,
                         struct error *error) {
    struct topic_counts counts;
    if (!net->callbacks.find_topic(net->callbacks.context, &request->message.topic, &counts, error))
        return false;
    client_subscribe(request->client, &request->message, &counts);
    return true;
}

static bool on_credit(struct net_context *net, const struct request *request, struct error *error) {
    (void)net, (void)error;
    static const struct message bye = {
        MESSAGE_BYE, .reason = {"credit came without a subscription; subscribe again"}};
    struct client *client = request->client;
    if (client && client->subscribed)
        client_add_credit(client, request->message.credit);
    else if (client)
        client_dismiss(client, bye.reason.text, false);
    else
        peer_send(&request->peer, &bye, NULL);
    return true;
}

static bool on_status(struct net_context *net, const struct request *request, struct error *error) {
    if (request->peer.link)
        return FAIL(error, "the status is too long for the local socket; ask the serve endpoint");
    char *status = net->callbacks.write_status(net->callbacks.context);
    peer_send(&request->peer, &(struct message){MESSAGE_STATUS}, status);
    free(status);
    return true;
}

static bool on_ping(struct net_context *net, const struct request *request, struct error *error) {
    const struct client *client = request->client;
    struct topic_counts counts = {0};
    if (client && client->subscribed)
        net->callbacks.find_topic(net->callbacks.context, &client->topic, &counts, error);
    struct message ping = {MESSAGE_PING, request->message.id, .seq = counts.seq,
                           .missing = counts.missing, .instance = net->settings.instance};
    snprintf(ping.local, sizeof ping.local, "%s", net->settings.endpoints.local);
    peer_send(&request->peer, &ping, NULL);
    return true;
}

static bool on_bye(struct net_context *net, const struct request *request, struct error *error) {
    (void)net, (void)error;
    if (request->client)
        client_forget(request->client);
    return true;
}

bool request_answer(struct net_context *net, const struct request *request, struct error *error) {
    static bool (*const handlers[MESSAGE_TYPES])(struct net_context *, const struct request *,
                                                 struct error *) = {
        [MESSAGE_HELLO] = on_hello,
        [MESSAGE_FRAME] = on_frame,
        [MESSAGE_SUBSCRIBE] = on_subscribe,
        [MESSAGE_CREDIT] = on_credit,
        [MESSAGE_STATUS] = on_status,
        [MESSAGE_PING] = on_ping,
        [MESSAGE_BYE] = on_bye,
    };
    enum message_type type = request->message.type;
    return handlers[type]
               ? handlers[type](net, request, error)
               : FAIL(error, "the daemon takes no \"%s\" messages here", message_type_names[type]);
}
