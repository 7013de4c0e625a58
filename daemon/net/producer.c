#include "daemon/net/producer.h"

enum {
    FRAME_CREDIT = 8,
    FRAME_CREDIT_BATCH = FRAME_CREDIT / 2,
    /* After a restart the producers wait this long, so that the subscribers reconnect first. */
    WELCOME_DELAY_TICKS = 2,
};

/* A local client needs no credit, because the number of its slots limits it. */
static void on_admitted(void *context) {
    struct client *client = context;
    if (client->is_producer && !client->peer.connection &&
        ++client->credit_unsent == FRAME_CREDIT_BATCH) {
        client->credit_unsent = 0;
        client_send(client, &(struct message){MESSAGE_CREDIT, .credit = FRAME_CREDIT_BATCH}, NULL);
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
    client_send(client, &ack, NULL);
}

static void welcome(struct client *client) {
    const struct net_settings *settings = &client->net->settings;
    struct message message = {MESSAGE_WELCOME,
                              .credit = FRAME_CREDIT - MIN(client->sender.unadmitted, FRAME_CREDIT),
                              .max_frame = settings->max_frame, .instance = settings->instance};
    if (client->has_other_producer)
        error_set(&message.reason, TWO_PRODUCERS_WARNING, client->sender.stream.text);
    client->credit_unsent = 0;
    client_send(client, &message, NULL);
}

void producer_hello(struct client *client, const struct message *message, bool has_other_producer) {
    client->is_producer = client->sender.said_hello = true;
    client->has_other_producer = has_other_producer;
    if (*message->stream.text)
        client->sender.stream = message->stream;
    if (!(client->ticks_to_welcome = message->again ? WELCOME_DELAY_TICKS : 0))
        welcome(client);
}

void producer_tick(struct client *client) {
    if (client->ticks_to_welcome && !--client->ticks_to_welcome)
        welcome(client);
}

void producer_init(struct client *client) {
    client->sender = (struct sender){client,
                                     on_admitted,
                                     on_ended,
                                     &dialect_native,
                                     .unadmitted_max = FRAME_CREDIT,
                                     .number = ++client->net->senders,
                                     .stream = {DEFAULT_STREAM}};
}
