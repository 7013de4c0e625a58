/* Frames out, acks and credit in. */
#include <stdlib.h>
#include <string.h>

#include "client/lib/connection.h"
#include "proto/header.h"
#include "proto/json.h"
#include "proto/quantity.h"

struct rim_producer {
    struct connection *connection;
    struct name stream;
    uint64_t credit, max_frame, committed, acknowledged;
    zmq_msg_t buffer; /* empty unless acquired */
    rim_ack_handler *handler;
    void *user;
};

static rim_code greet(rim_producer *producer, const char *at, const char *stream, int timeout_ms,
                      struct error *error) {
    if (!name_parse(stream, strlen(stream), "stream", &producer->stream, error))
        return RIM_INVALID;
    struct incoming welcome = {0};
    rim_code code = connection_open(at, &(struct message){MESSAGE_HELLO}, MESSAGE_WELCOME,
                                    timeout_ms, &producer->connection, &welcome, error);
    producer->credit = welcome.message.credit;
    producer->max_frame = welcome.message.max_frame;
    return code;
}

rim_code rim_producer_open(const char *at, const char *stream, int timeout_ms,
                           rim_producer **producer, rim_error *error) {
    struct error cause;
    *producer = must(calloc(1, sizeof **producer));
    zmq_msg_init(&(*producer)->buffer);
    rim_code code = greet(*producer, at, stream ? stream : DEFAULT_STREAM, timeout_ms, &cause);
    if (code) {
        rim_producer_close(*producer);
        *producer = NULL;
    }
    return conclude(code, &cause, error);
}

void rim_producer_close(rim_producer *producer) {
    if (!producer)
        return;
    zmq_msg_close(&producer->buffer);
    connection_destroy(producer->connection);
    free(producer);
}

void rim_producer_on_ack(rim_producer *producer, rim_ack_handler *handler, void *user) {
    producer->handler = handler;
    producer->user = user;
}

size_t rim_producer_max_frame(const rim_producer *producer) {
    return producer->max_frame;
}

static rim_code take_message(rim_producer *producer, struct deadline deadline,
                             struct error *error) {
    static const rim_outcome outcomes[] = {[OUTCOME_PROCESSED] = RIM_PROCESSED,
                                           [OUTCOME_REJECTED] = RIM_REJECTED,
                                           [OUTCOME_DROPPED] = RIM_DROPPED};
    struct incoming incoming;
    const struct message *message = &incoming.message;
    rim_code code = connection_receive(producer->connection, deadline, &incoming, error);
    if (code)
        return code;
    if (message->type == MESSAGE_CREDIT)
        producer->credit += message->credit;
    if (message->type == MESSAGE_ACK) {
        producer->acknowledged++;
        rim_ack ack = {message->id, outcomes[message->outcome], message->reason.text};
        if (producer->handler)
            producer->handler(&ack, producer->user);
    }
    return RIM_OK;
}

/* Takes all that is waiting even if there is credit, so that acks and bad news come promptly. */
static rim_code await_credit(rim_producer *producer, int timeout_ms, struct error *error) {
    struct deadline deadline = deadline_after(timeout_ms);
    rim_code code = RIM_OK;
    while (!code)
        code = take_message(producer, producer->credit ? deadline_after(0) : deadline, error);
    return code == RIM_TIMEOUT && producer->credit ? RIM_OK : code;
}

static rim_code acquire(rim_producer *producer, size_t size, int timeout_ms, struct error *error) {
    zmq_msg_close(&producer->buffer);
    zmq_msg_init(&producer->buffer);
    if (!size || size > producer->max_frame)
        return FAIL_AS(RIM_INVALID, error,
                       "a frame of %s bytes is past the daemon's limit; send 1 byte to %s",
                       grouped(size).text, size_text(producer->max_frame).text);
    rim_code code = await_credit(producer, timeout_ms, error);
    if (code || zmq_msg_init_size(&producer->buffer, size) == 0)
        return code;
    zmq_msg_init(&producer->buffer);
    return FAIL_AS(RIM_FAILED, error, "no memory for a frame of %s", size_text(size).text);
}

rim_code rim_producer_acquire(rim_producer *producer, size_t size, int timeout_ms, void **pixels,
                              rim_error *error) {
    struct error cause;
    rim_code code = acquire(producer, size, timeout_ms, &cause);
    *pixels = code ? NULL : zmq_msg_data(&producer->buffer);
    return conclude(code, &cause, error);
}

static char *describe(const rim_frame *frame, const struct name *stream) {
    json_object *object = must(json_object_new_object()), *shape = must(json_object_new_array());
    uint32_t sides[] = {frame->height, frame->width, frame->channels};
    for (int i = 0; i < (frame->channels ? 3 : 2); i++)
        json_object_array_add(shape, must(json_object_new_int64(sides[i])));
    json_object_object_add(object, "shape", shape);
    json_add_text(object, "dtype", frame->dtype);
    json_add_text(object, "format", frame->format);
    json_add_text(object, "stream", stream->text);
    if (frame->stride)
        json_add_count(object, "stride", frame->stride);
    if (frame->has_number)
        json_add_count(object, "frame", frame->number);
    if (frame->time_ns)
        json_add_count(object, "time_ns", frame->time_ns);
    if (frame->meta)
        json_add_verbatim(object, "meta", frame->meta);
    return json_finish(object);
}

/* By the daemon's own rules, so that a mistake shows at the call that made it. */
static bool check(const char *text, size_t size, struct error *error) {
    if (!size)
        return FAIL(error, "there is no buffer to commit; call rim_producer_acquire first");
    struct header header;
    bool ok = header_parse(text, strlen(text), DEFAULT_STREAM, &header, error) &&
              geometry_check_size(&header.geometry, size, error);
    header_clear(&header);
    return ok;
}

rim_code rim_producer_commit(rim_producer *producer, const rim_frame *frame, rim_error *error) {
    struct error cause;
    char *header = describe(frame, &producer->stream);
    bool ok = check(header, zmq_msg_size(&producer->buffer), &cause);
    if (ok) {
        struct message message = {MESSAGE_FRAME, .id = producer->committed++};
        connection_send(producer->connection, &message, header, &producer->buffer);
        producer->credit--;
    }
    free(header);
    return conclude(ok ? RIM_OK : RIM_INVALID, &cause, error);
}

rim_code rim_producer_send(rim_producer *producer, const rim_frame *frame, const void *pixels,
                           size_t size, int timeout_ms, rim_error *error) {
    void *buffer = NULL;
    rim_code code = rim_producer_acquire(producer, size, timeout_ms, &buffer, error);
    if (code)
        return code;
    memcpy(must(buffer), pixels, size);
    return rim_producer_commit(producer, frame, error);
}

rim_code rim_producer_flush(rim_producer *producer, int timeout_ms, rim_error *error) {
    struct error cause;
    struct deadline deadline = deadline_after(timeout_ms);
    rim_code code = RIM_OK;
    while (!code && producer->acknowledged < producer->committed)
        code = take_message(producer, deadline, &cause);
    return conclude(code, &cause, error);
}
