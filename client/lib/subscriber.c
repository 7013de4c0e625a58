/* Receives results, and grants the daemon credit to send more. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "client/lib/result.h"
#include "proto/base/clock.h"

enum {
    WINDOW = 8,       /* results in transit over ZeroMQ: enough to cover a credit's round trip */
    REFRESH_MS = 100, /* the minimum time that a `latest` read waits for the daemon's answer */
    RELEASE_DELAY_MS = 2, /* so that releases share a packet */
};

/* The counts that the next result has if nothing is lost. */
struct topic_position {
    struct name instance;
    uint64_t seq, missing, frame;
    bool has_frame;
};

struct rim_subscriber {
    struct connection *connection;
    struct topic topic;
    rim_mode mode;
    bool reads_tables, subscribed, received_bye;
    struct name instance;
    uint64_t connections, credit, flushed_ns, frame_step;
    char *chain;
    struct annotations chain_annotations;
    struct layout_cache layouts;

    struct received_result *oldest, **end; /* received, and not yet read */
    struct topic_position position;
    struct error cut_off; /* the reason for a cut-off, until it has been reported */
    uint64_t pings;
    struct message pong; /* the answer to the most recent ping */
};

static bool is_latest(const rim_subscriber *subscriber) {
    return subscriber->mode != RIM_ALL && subscriber->mode != RIM_SKIP;
}

void rim_subscriber_release(rim_subscriber *subscriber, const rim_result *result) {
    struct received_result *received = (struct received_result *)result;
    if (!received)
        return;
    if (received->pool && received->connection_number == subscriber->connections) {
        connection_put(subscriber->connection, &(struct record){RECORD_RELEASE, .id = received->id},
                       NULL);
        uint64_t now = clock_ns();
        if (!connection_has_more(subscriber->connection) ||
            now - subscriber->flushed_ns > RELEASE_DELAY_MS * NS_PER_MS) {
            connection_flush(subscriber->connection);
            subscriber->flushed_ns = now;
        }
    }
    received_result_destroy(received);
}

static struct received_result *pop(rim_subscriber *subscriber) {
    struct received_result *received = subscriber->oldest;
    if (!(subscriber->oldest = received->next))
        subscriber->end = &subscriber->oldest;
    return received;
}

/* Receiving */

static rim_code take_result(rim_subscriber *subscriber, struct incoming *incoming,
                            struct error *error) {
    subscriber->credit -= subscriber->credit > 0;
    struct received_result *received =
        received_result_create(subscriber->connection, &subscriber->layouts,
                               &subscriber->chain_annotations, incoming, error);
    if (!received) {
        connection_put(subscriber->connection,
                       &(struct record){RECORD_RELEASE, .id = incoming->record.id}, NULL);
        return RIM_FAILED;
    }
    received->connection_number = subscriber->connections;
    received->described.header.header.stream = subscriber->topic.stream;
    received->described.header.output = subscriber->topic.output;
    received->described.header.instance = subscriber->instance;
    received->described.result.chain = received->described.chain =
        must(strdup(subscriber->chain ? subscriber->chain : ""));
    if (is_latest(subscriber) && subscriber->oldest)
        rim_subscriber_release(subscriber, &pop(subscriber)->described.result);
    *subscriber->end = received;
    subscriber->end = &received->next;
    return RIM_OK;
}

/* A `latest` subscriber grants credit only when it reads, so that no result waits in a queue. */
static void grant_credit(rim_subscriber *subscriber) {
    uint64_t wanted = is_latest(subscriber)                         ? 1
                      : connection_is_local(subscriber->connection) ? 0
                                                                    : WINDOW;
    if (!subscriber->subscribed || subscriber->credit >= wanted)
        return;
    connection_send(subscriber->connection,
                    &(struct message){MESSAGE_CREDIT, .credit = wanted - subscriber->credit}, NULL,
                    NULL);
    subscriber->credit = wanted;
}

static void take_message(rim_subscriber *subscriber, const struct incoming *incoming) {
    const struct message *message = &incoming->message;
    if (message->type == MESSAGE_SUBSCRIBED) {
        subscriber->subscribed = true;
        subscriber->frame_step = message->frame_step;
        if (!*subscriber->position.instance.text)
            subscriber->position =
                (struct topic_position){message->instance, message->seq, message->missing};
        if (!is_latest(subscriber))
            grant_credit(subscriber);
    } else if (message->type == MESSAGE_CHAIN) {
        subscriber->chain_annotations = message->annotations;
        free(subscriber->chain);
        subscriber->chain = must(strndup(incoming->text, incoming->text_size));
    } else if (message->type == MESSAGE_PING && message->id) {
        subscriber->pong = *message;
    }
}

static rim_code take_next(rim_subscriber *subscriber, struct deadline deadline,
                          struct error *error) {
    struct incoming incoming;
    rim_code code = connection_receive(subscriber->connection, deadline, &incoming, error);
    if (code)
        return code;
    if (incoming.kind == INCOMING_CONNECTED) {
        subscriber->connections++;
        if (!subscriber->received_bye &&
            name_equal(&subscriber->instance, &incoming.message.instance))
            error_set(&subscriber->cut_off,
                      "this subscriber was cut off; see the daemon's log, and check the network");
        subscriber->instance = incoming.message.instance;
        struct message request = {MESSAGE_SUBSCRIBE, .topic = subscriber->topic,
                                  .sampled = subscriber->mode == RIM_SAMPLED,
                                  .tables = subscriber->reads_tables,
                                  .mode = is_latest(subscriber)          ? DELIVERY_LATEST
                                          : subscriber->mode == RIM_SKIP ? DELIVERY_SKIP
                                                                         : DELIVERY_ALL};
        connection_send(subscriber->connection, &request, NULL, NULL);
    } else if (incoming.kind == INCOMING_DISCONNECTED) {
        subscriber->subscribed = false;
        subscriber->credit = 0;
        subscriber->received_bye = incoming.message.type == MESSAGE_BYE;
        if (incoming.message.cut_off)
            error_set(&subscriber->cut_off, "this subscriber was %s", incoming.message.reason.text);
    } else if (incoming.kind == INCOMING_RECORD ? incoming.record.kind == RECORD_RESULT
                                                : incoming.message.type == MESSAGE_RESULT) {
        return take_result(subscriber, &incoming, error);
    } else if (incoming.kind == INCOMING_MESSAGE) {
        take_message(subscriber, &incoming);
    }
    return RIM_OK;
}

/* Receives everything that the daemon has sent so far. Returns early if it disconnects. */
static rim_code catch_up(rim_subscriber *subscriber, struct deadline deadline,
                         struct error *error) {
    connection_send(subscriber->connection, &(struct message){MESSAGE_PING, ++subscriber->pings},
                    NULL, NULL);
    rim_code code = RIM_OK;
    while (!code && subscriber->subscribed && subscriber->pong.id != subscriber->pings)
        code = take_next(subscriber, deadline, error);
    return code;
}

/* Reading */

/* Requests the newest result. One that arrived after an earlier read timed out may be stale. */
static rim_code refresh(rim_subscriber *subscriber, struct deadline deadline, struct error *error) {
    rim_code code = RIM_OK;
    while (!code)
        code = take_next(subscriber, DEADLINE_PEEK, error);
    if (!is_timeout(code))
        return code;
    grant_credit(subscriber);
    deadline.at = MAX(deadline.at, deadline_after(REFRESH_MS).at);
    code = catch_up(subscriber, deadline, error);
    return is_timeout(code) ? RIM_OK : code;
}

static void count_lost(struct topic_position *position, struct received_result *received,
                       uint64_t frame_step) {
    const struct result_header *header = &received->described.header;
    rim_result *result = &received->described.result;
    result->restarted = !name_equal(&position->instance, &header->instance);
    uint64_t number = header->header.frame,
             gap = position->has_frame && number > position->frame && frame_step != FRAME_STEP_ANY
                       ? (number - position->frame) / frame_step
                       : 0;
    /* Both counts start again with a new daemon, and for a stream that the daemon had removed. */
    if (!result->restarted && header->seq >= position->seq && header->missing >= position->missing)
        result->lost_before = header->seq - position->seq + header->missing - position->missing;
    else
        result->lost_before = MAX(gap, header->seq + header->missing);
    *position = (struct topic_position){header->instance, header->seq + 1, header->missing,
                                        header->header.frame + 1, true};
}

static rim_code await_result(rim_subscriber *subscriber, int timeout_ms, struct error *error) {
    struct deadline deadline = deadline_after(timeout_ms);
    rim_code code = is_latest(subscriber) ? refresh(subscriber, deadline, error) : RIM_OK;
    while (!code && !subscriber->oldest) {
        if (*subscriber->cut_off.text) {
            *error = subscriber->cut_off;
            *subscriber->cut_off.text = '\0';
            return RIM_CUT_OFF;
        }
        grant_credit(subscriber);
        code = take_next(subscriber, deadline, error);
    }
    if (code == RIM_TIMEOUT && is_latest(subscriber) && *subscriber->pong.reason.text)
        error_set(error, "timed out: %s", subscriber->pong.reason.text);
    else if (code == RIM_TIMEOUT)
        error_set(error, "%s for %s/%s", error->text, subscriber->topic.stream.text,
                  subscriber->topic.output.text);
    return code;
}

rim_code rim_subscriber_read(rim_subscriber *subscriber, int timeout_ms, const rim_result **result,
                             rim_error *error) {
    struct error cause;
    *result = NULL;
    rim_code code = await_result(subscriber, timeout_ms, &cause);
    if (code)
        return export_error(code, &cause, error);
    struct received_result *received = pop(subscriber);
    count_lost(&subscriber->position, received, subscriber->frame_step);
    *result = &received->described.result;
    return RIM_OK;
}

rim_code rim_subscriber_behind(rim_subscriber *subscriber, int timeout_ms, uint64_t *results,
                               uint64_t *missing, rim_error *error) {
    struct error cause;
    const struct topic_position *position = &subscriber->position;
    const struct message *pong = &subscriber->pong;
    rim_code code = catch_up(subscriber, deadline_after(timeout_ms), &cause);
    if (!code &&
        (pong->id != subscriber->pings || !name_equal(&pong->instance, &position->instance)))
        code = FAIL_AS(RIM_DISCONNECTED, &cause,
                       "the connection has been broken since the last result");
    *results = code ? 0 : pong->seq - MIN(pong->seq, position->seq);
    *missing = code ? 0 : pong->missing - MIN(pong->missing, position->missing);
    return export_error(code, &cause, error);
}

/* Opening and closing */

static rim_code open_subscriber(const char *at, const char *topic, rim_mode mode, bool reads_tables,
                                int timeout_ms, rim_subscriber **opened, rim_error *error) {
    struct error cause;
    struct deadline deadline = deadline_after(timeout_ms);
    rim_subscriber *subscriber = must(malloc(sizeof *subscriber));
    *subscriber =
        (rim_subscriber){.mode = mode, .reads_tables = reads_tables, .end = &subscriber->oldest};
    topic = topic ? topic : DEFAULT_STREAM;
    rim_code code = topic_parse(topic, strlen(topic), &subscriber->topic, &cause)
                        ? connection_create(at, USE_TO_READ, &subscriber->connection, &cause)
                        : RIM_INVALID;
    while (!code && !subscriber->subscribed)
        code = take_next(subscriber, deadline, &cause);
    if (!code)
        code = connection_read_environment(subscriber->connection, &cause);
    if (code)
        rim_subscriber_close(subscriber);
    *opened = code ? NULL : subscriber;
    return export_error(code, &cause, error);
}

rim_code rim_subscriber_open_v2(const char *at, const char *topic, rim_mode mode, int timeout_ms,
                                rim_subscriber **opened, rim_error *error) {
    return open_subscriber(at, topic, mode, true, timeout_ms, opened, error);
}

#undef rim_subscriber_open

rim_code rim_subscriber_open(const char *at, const char *topic, rim_mode mode, int timeout_ms,
                             rim_subscriber **opened, rim_error *error) {
    return open_subscriber(at, topic, mode, false, timeout_ms, opened, error);
}

void rim_subscriber_close(rim_subscriber *subscriber) {
    if (!subscriber)
        return;
    while (subscriber->oldest)
        received_result_destroy(pop(subscriber));
    connection_destroy(subscriber->connection);
    free(subscriber->chain);
    free(subscriber);
}

void rim_subscriber_spin(rim_subscriber *subscriber, bool spins) {
    connection_spin(subscriber->connection, spins);
}

int rim_subscriber_descriptor(const rim_subscriber *subscriber) {
    return connection_descriptor(subscriber->connection);
}

bool rim_subscriber_is_local(const rim_subscriber *subscriber) {
    return connection_is_local(subscriber->connection);
}
