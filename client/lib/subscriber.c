/* Credit out, results in. */
#include <stdlib.h>
#include <string.h>

#include "client/lib/connection.h"
#include "proto/header.h"

/* Results on their way to an `all` subscriber: enough to cover the round trip of a credit. */
enum { WINDOW = 8 };

struct rim_subscriber {
    struct connection *connection;
    rim_mode mode;
    uint64_t credit; /* what the daemon has left */
    bool has_read;
    uint64_t seq, missing; /* of the last result */
};

/* A result with all that it points to. */
struct loan {
    rim_result result; /* first, so that the loan can be found from it */
    struct result_header header;
    char *text;
    zmq_msg_t pixels;
};

static rim_code subscribe(rim_subscriber *subscriber, const char *at, const char *topic,
                          int timeout_ms, struct error *error) {
    struct message request = {MESSAGE_SUBSCRIBE, .credit = subscriber->credit,
                              .mode = subscriber->mode == RIM_ALL ? DELIVERY_ALL : DELIVERY_LATEST};
    if (!topic_parse(topic, strlen(topic), &request.topic, error))
        return RIM_INVALID;
    struct incoming answer;
    return connection_open(at, &request, MESSAGE_SUBSCRIBED, timeout_ms, &subscriber->connection,
                           &answer, error);
}

rim_code rim_subscriber_open(const char *at, const char *topic, rim_mode mode, int timeout_ms,
                             rim_subscriber **subscriber, rim_error *error) {
    struct error cause;
    *subscriber = must(malloc(sizeof **subscriber));
    **subscriber = (rim_subscriber){.mode = mode, .credit = mode == RIM_ALL ? WINDOW : 0};
    rim_code code = subscribe(*subscriber, at, topic ? topic : DEFAULT_STREAM, timeout_ms, &cause);
    if (code) {
        rim_subscriber_close(*subscriber);
        *subscriber = NULL;
    }
    return conclude(code, &cause, error);
}

void rim_subscriber_close(rim_subscriber *subscriber) {
    if (!subscriber)
        return;
    connection_destroy(subscriber->connection);
    free(subscriber);
}

/* A `latest` subscriber asks only when it reads, so that no result grows old on the way. */
static void grant_credit(rim_subscriber *subscriber) {
    uint64_t wanted = subscriber->mode == RIM_ALL ? WINDOW : 1;
    if (subscriber->credit >= wanted)
        return;
    struct message message = {MESSAGE_CREDIT, .credit = wanted - subscriber->credit};
    connection_send(subscriber->connection, &message, NULL, NULL);
    subscriber->credit = wanted;
}

static uint64_t count_lost(rim_subscriber *subscriber, const struct result_header *header) {
    /* Both counts start again for a stream that the daemon had forgotten. */
    bool continues = subscriber->has_read && header->seq > subscriber->seq &&
                     header->missing >= subscriber->missing;
    uint64_t lost = header->seq - subscriber->seq - 1 + header->missing - subscriber->missing;
    subscriber->has_read = true;
    subscriber->seq = header->seq;
    subscriber->missing = header->missing;
    return continues ? lost : 0;
}

static bool fill_loan(rim_subscriber *subscriber, struct loan *loan, struct incoming *incoming,
                      struct error *error) {
    const struct header *header = &loan->header.header;
    const struct geometry *geometry = &header->geometry;
    loan->text = must(strndup(zmq_msg_data(incoming->text), zmq_msg_size(incoming->text)));
    zmq_msg_init(&loan->pixels);
    zmq_msg_move(&loan->pixels, incoming->pixels);
    if (!result_header_parse(loan->text, strlen(loan->text), &loan->header, error) ||
        !geometry_check_size(geometry, zmq_msg_size(&loan->pixels), error))
        return false;
    loan->result = (rim_result){
        .frame = {.width = geometry->width,
                  .height = geometry->height,
                  .channels = geometry->encoding.pixel.channels,
                  .dtype = sample_names[geometry->encoding.pixel.sample],
                  .format = format_name(&geometry->encoding),
                  .has_number = header->has_frame,
                  .number = header->frame,
                  .time_ns = header->time_ns,
                  .meta = header->meta},
        .pixels = zmq_msg_data(&loan->pixels),
        .size = zmq_msg_size(&loan->pixels),
        .seq = loan->header.seq,
        .lost_before = count_lost(subscriber, &loan->header),
        .revision = loan->header.revision,
        .header = loan->text,
    };
    return true;
}

rim_code rim_subscriber_read(rim_subscriber *subscriber, int timeout_ms, const rim_result **result,
                             rim_error *error) {
    struct error cause;
    struct incoming incoming;
    struct deadline deadline = deadline_after(timeout_ms);
    *result = NULL;
    grant_credit(subscriber);
    do {
        rim_code code = connection_receive(subscriber->connection, deadline, &incoming, &cause);
        if (code)
            return conclude(code, &cause, error);
    } while (incoming.message.type != MESSAGE_RESULT);
    subscriber->credit--;

    struct loan *loan = must(calloc(1, sizeof *loan));
    if (!fill_loan(subscriber, loan, &incoming, &cause)) {
        rim_subscriber_release(subscriber, &loan->result);
        error_prefix(&cause, "cannot understand a result");
        return conclude(RIM_FAILED, &cause, error);
    }
    *result = &loan->result;
    return RIM_OK;
}

void rim_subscriber_release(rim_subscriber *subscriber, const rim_result *result) {
    (void)subscriber;
    struct loan *loan = (struct loan *)result;
    if (!loan)
        return;
    header_clear(&loan->header.header);
    zmq_msg_close(&loan->pixels);
    free(loan->text);
    free(loan);
}
