/* Sends frames and receives their acks. Each frame is kept until its ack arrives, so that it can be
 * sent again if the daemon restarts. */
#include <stdlib.h>
#include <string.h>

#include "client/lib/buffer.h"
#include "client/lib/connection.h"
#include "proto/base/clock.h"
#include "proto/base/copier.h"
#include "proto/base/json.h"
#include "proto/base/quantity.h"

enum { OTHER_KEYS_BYTES = 1024 }; /* of a header, apart from meta */
enum { POLL_PERIOD_NS = 100 * 1000, ASK_PERIOD_NS = 100 * NS_PER_MS };

struct rim_producer {
    struct connection *connection;
    struct name stream;
    bool welcomed, reserving;
    uint64_t credit, max_frame;
    struct error warning;
    struct slots slots;
    bool is_flexible;  /* the daemon gives more slots on request */
    uint64_t asked_ns; /* for more slots, unless that has been answered */
    struct layout_cache layouts;

    struct buffer *acquired;
    struct buffer *oldest, **end; /* committed, in order */
    struct buffer *unsent;        /* the first committed frame not yet sent to this daemon */
    rim_counts counts;
    uint64_t next_number, polled_ns;
    rim_ack_handler *handler;
    void *user;
};

/* Sending */

static void forget_pools(rim_producer *producer) {
    for (uint64_t id = 0; (id = slots_remove_pool(&producer->slots, true));)
        connection_forget_pool(producer->connection, id);
}

static void return_recalled_pools(rim_producer *producer) {
    for (uint64_t id = 0; (id = slots_remove_pool(&producer->slots, false));) {
        connection_forget_pool(producer->connection, id);
        connection_send(producer->connection, &(struct message){MESSAGE_UNRESERVE, id}, NULL, NULL);
    }
}

/* The daemon does not answer if it has none to give. */
static void ask_for_more_slots(rim_producer *producer) {
    if (!producer->is_flexible || !producer->slots.pools ||
        clock_ns() - producer->asked_ns < ASK_PERIOD_NS)
        return;
    producer->asked_ns = clock_ns();
    connection_send(producer->connection, &(struct message){MESSAGE_RESERVE, .more = true}, NULL,
                    NULL);
}

/* Whether the pool's slots are large enough. If not, requests larger ones when all are acked. */
static bool ensure_slots(rim_producer *producer, size_t size) {
    if (!connection_is_local(producer->connection) || size <= producer->slots.size)
        return true;
    if (!producer->reserving && producer->oldest == producer->unsent) {
        forget_pools(producer);
        connection_send(producer->connection,
                        &(struct message){MESSAGE_RESERVE, .size = size, .flexible = true}, NULL,
                        NULL);
        producer->reserving = true;
    }
    return false;
}

static bool try_to_send(rim_producer *producer, struct buffer *buffer) {
    struct slots *slots = &producer->slots;
    if (!ensure_slots(producer, buffer->size) || (!slots->pools && !producer->credit))
        return false;
    bool fits = buffer->pool ? slots_hold(slots, buffer)
                             : !slots->pools && zmq_msg_size(&buffer->part) == buffer->size;
    if (!fits && ((slots->pools && !slots->free_count) || !buffer_move(buffer, slots)))
        return false;
    if (slots->pools) {
        struct record record = record_of_frame(&buffer->header);
        record.kind = RECORD_FRAME;
        record.id = buffer->index;
        record.pool = buffer->pool->id;
        record.offset = (uint64_t)(buffer->pixels - buffer->pool->base);
        record.size = buffer->size;
        connection_put(producer->connection, &record, buffer->header.meta);
    } else {
        char *text = header_write(&buffer->header);
        connection_send(producer->connection, &(struct message){MESSAGE_FRAME, buffer->index}, text,
                        &buffer->part);
        free(text);
        producer->credit--;
    }
    return true;
}

static void send_unsent(rim_producer *producer) {
    while (producer->welcomed && producer->unsent && try_to_send(producer, producer->unsent))
        producer->unsent = producer->unsent->next;
    return_recalled_pools(producer);
    connection_flush(producer->connection);
}

/* Receiving */

static void take_ack(rim_producer *producer, uint64_t index, uint64_t outcome, const char *reason) {
    _Static_assert((int)RIM_REJECTED == OUTCOME_REJECTED && (int)RIM_DROPPED == OUTCOME_DROPPED,
                   "the public and the internal outcomes must match");
    struct buffer **link = &producer->oldest;
    while (*link != producer->unsent && (*link)->index != index)
        link = &(*link)->next;
    struct buffer *buffer = *link;
    if (buffer == producer->unsent)
        return;
    if (!(*link = buffer->next))
        producer->end = link;
    buffer_destroy(buffer, &producer->slots);
    producer->counts.processed += outcome == RIM_PROCESSED;
    producer->counts.rejected += outcome == RIM_REJECTED;
    producer->counts.dropped += outcome == RIM_DROPPED;
    if (producer->handler)
        producer->handler(&(rim_ack){index, (rim_outcome)outcome, reason}, producer->user);
}

static void take_pool(rim_producer *producer, const struct message *message) {
    struct mapping *pool = connection_pool(producer->connection, message->id);
    if (message->more && !producer->slots.pools) { /* it has asked for larger slots since */
        connection_forget_pool(producer->connection, message->id);
        return;
    }
    producer->reserving = false;
    producer->is_flexible = message->flexible;
    producer->asked_ns = 0;
    if (pool)
        slots_add(&producer->slots, pool, message);
}

static void take_message(rim_producer *producer, const struct message *message) {
    if (message->type == MESSAGE_WELCOME) {
        producer->welcomed = true;
        producer->credit = message->credit;
        producer->max_frame = message->max_frame;
        producer->warning = message->reason;
    } else if (message->type == MESSAGE_CREDIT) {
        producer->credit += message->credit;
    } else if (message->type == MESSAGE_ACK) {
        take_ack(producer, message->id, message->outcome, message->reason.text);
    } else if (message->type == MESSAGE_RESERVED) {
        take_pool(producer, message);
    } else if (message->type == MESSAGE_UNRESERVE) {
        slots_recall(&producer->slots, message->id);
    }
}

static rim_code take_next(rim_producer *producer, struct deadline deadline, struct error *error) {
    struct incoming incoming;
    rim_code code = connection_receive(producer->connection, deadline, &incoming, error);
    if (code == RIM_FAILED && producer->reserving) {
        struct buffer *refused = producer->unsent;
        producer->reserving = false;
        if (refused) { /* the frame is too large for the restarted daemon */
            producer->unsent = refused->next;
            take_ack(producer, refused->index, OUTCOME_REJECTED, error->text);
            send_unsent(producer);
            return RIM_OK;
        }
    }
    if (code)
        return code;
    if (incoming.kind == INCOMING_CONNECTED) {
        connection_send(producer->connection,
                        &(struct message){MESSAGE_HELLO, .stream = producer->stream,
                                          .again = producer->max_frame},
                        NULL, NULL);
    } else if (incoming.kind == INCOMING_DISCONNECTED) {
        producer->welcomed = producer->reserving = false;
        producer->unsent = producer->oldest;
        forget_pools(producer);
    } else if (incoming.kind == INCOMING_MESSAGE) {
        take_message(producer, &incoming.message);
    } else if (incoming.record.kind == RECORD_ACK) {
        *error->text = '\0';
        if (incoming.text_size)
            error_set(error, "%.*s", (int)incoming.text_size, incoming.text);
        take_ack(producer, incoming.record.id, incoming.record.outcome, error->text);
    }
    send_unsent(producer);
    return RIM_OK;
}

/* Buffers */

/* A slot is kept free for each acquired buffer that is not in the current pools. A producer needs
 * more slots when it has none, or holds half of them. */
static bool can_acquire(rim_producer *producer, size_t size) {
    if (!producer->welcomed || producer->unsent || !ensure_slots(producer, size))
        return false;
    const struct slots *slots = &producer->slots;
    size_t held = 0, outside_pools = 0;
    for (const struct buffer *buffer = producer->acquired; buffer; buffer = buffer->next, held++)
        outside_pools += !slots_hold(slots, buffer);
    bool has_slot = slots->free_count > outside_pools;
    if (!has_slot || (held && 2 * (held + 1) >= slots->count))
        ask_for_more_slots(producer);
    return slots->pools ? has_slot : producer->credit > 0;
}

/* Reads all pending messages even if a buffer is free, so that acks and errors arrive promptly. To
 * save system calls, a fast producer does that only once in POLL_PERIOD_NS. */
static rim_code wait_for_buffer(rim_producer *producer, size_t size, int timeout_ms,
                                struct error *error) {
    uint64_t now = clock_ns();
    if (now - producer->polled_ns < POLL_PERIOD_NS && can_acquire(producer, size))
        return RIM_OK;
    producer->polled_ns = now;
    for (struct deadline deadline = deadline_after(timeout_ms);;) {
        bool ready = can_acquire(producer, size);
        rim_code code = take_next(producer, ready ? DEADLINE_PEEK : deadline, error);
        if (code)
            return ready && code == RIM_TIMEOUT ? RIM_OK : code;
    }
}

static rim_code acquire(rim_producer *producer, size_t size, int timeout_ms, void **pixels,
                        struct error *error) {
    if (!size || size > producer->max_frame)
        return FAIL_AS(RIM_INVALID, error,
                       "a frame of %s bytes is outside the daemon's limit; send 1 byte to %s",
                       grouped(size).text, size_text(producer->max_frame).text);
    rim_code code = wait_for_buffer(producer, size, timeout_ms, error);
    if (code)
        return code;
    struct buffer *buffer = buffer_create(&producer->slots, size);
    if (!buffer)
        return FAIL_AS(RIM_FAILED, error, "no memory for a frame of %s", size_text(size).text);
    buffer->next = producer->acquired;
    producer->acquired = buffer;
    *pixels = buffer->pixels;
    return RIM_OK;
}

rim_code rim_producer_acquire(rim_producer *producer, size_t size, int timeout_ms, void **pixels,
                              rim_error *error) {
    struct error cause;
    *pixels = NULL;
    return export_error(acquire(producer, size, timeout_ms, pixels, &cause), &cause, error);
}

static struct buffer **find_acquired(rim_producer *producer, const void *pixels) {
    struct buffer **link = &producer->acquired;
    while (*link && (*link)->pixels != pixels)
        link = &(*link)->next;
    return link;
}

void rim_producer_discard(rim_producer *producer, void *pixels) {
    struct buffer **link = find_acquired(producer, pixels), *buffer = *link;
    if (!buffer)
        return;
    *link = buffer->next;
    buffer_destroy(buffer, &producer->slots);
    return_recalled_pools(producer);
}

static bool check_meta(const char *meta, struct error *error) {
    json_object *value = NULL;
    bool ok = header_check_size(strlen(meta) + OTHER_KEYS_BYTES, error) &&
              json_parse(meta, strlen(meta), "meta", &value, error);
    json_object_put(value);
    return ok;
}

/* Validates the frame as the daemon would, so that the call that has the mistake reports it. */
static bool describe(rim_producer *producer, const rim_frame *frame, struct buffer *buffer,
                     struct error *error) {
    struct layout layout = {frame->width, frame->height, frame->channels, frame->stride};
    layout_name(&layout, frame->dtype, frame->format);
    struct header *header = &buffer->header;
    size_t size = frame->size && frame->size < buffer->size ? frame->size : buffer->size;
    *header = (struct header){.stream = producer->stream,
                              .has_frame = true,
                              .has_time = frame->time_ns,
                              .time_ns = frame->time_ns,
                              .frame = frame->has_number ? frame->number : producer->next_number};
    if (!layout_read(&producer->layouts, &layout, &header->geometry, error) ||
        !geometry_check_size(&header->geometry, size, error) ||
        (frame->meta && !check_meta(frame->meta, error)))
        return false;
    buffer->size = size;
    header->meta = frame->meta ? must(strdup(frame->meta)) : NULL;
    return true;
}

rim_code rim_producer_commit(rim_producer *producer, void *pixels, const rim_frame *frame,
                             rim_error *error) {
    struct error cause;
    struct buffer **link = find_acquired(producer, pixels), *buffer = *link;
    if (!buffer)
        error_set(&cause, "there is no such buffer to commit; pass what rim_producer_acquire gave");
    if (!buffer || !describe(producer, frame, buffer, &cause))
        return export_error(RIM_INVALID, &cause, error);
    *link = buffer->next;
    buffer->next = NULL;
    buffer->index = producer->counts.sent++;
    producer->next_number = buffer->header.frame + 1;
    *producer->end = buffer;
    producer->end = &buffer->next;
    if (!producer->unsent)
        producer->unsent = buffer;
    send_unsent(producer);
    return RIM_OK;
}

rim_code rim_producer_send(rim_producer *producer, const rim_frame *frame, const void *pixels,
                           size_t size, int timeout_ms, rim_error *error) {
    void *buffer = NULL;
    rim_code code = rim_producer_acquire(producer, size, timeout_ms, &buffer, error);
    if (code)
        return code;
    copier_copy(must(buffer), pixels, size);
    if ((code = rim_producer_commit(producer, buffer, frame, error)))
        rim_producer_discard(producer, buffer);
    return code;
}

rim_code rim_producer_flush(rim_producer *producer, int timeout_ms, rim_error *error) {
    struct error cause;
    struct deadline deadline = deadline_after(timeout_ms);
    rim_code code = RIM_OK;
    send_unsent(producer);
    while (!code)
        code = take_next(producer, producer->oldest ? deadline : deadline_after(0), &cause);
    return export_error(!producer->oldest && is_timeout(code) ? RIM_OK : code, &cause, error);
}

/* Opening and closing */

rim_code rim_producer_open(const char *at, const char *stream, int timeout_ms,
                           rim_producer **opened, rim_error *error) {
    struct error cause;
    struct deadline deadline = deadline_after(timeout_ms);
    rim_producer *producer = must(calloc(1, sizeof *producer));
    producer->end = &producer->oldest;
    stream = stream ? stream : DEFAULT_STREAM;
    rim_code code = name_parse(stream, strlen(stream), "stream", &producer->stream, &cause)
                        ? connection_create(at, USE_TO_WRITE, &producer->connection, &cause)
                        : RIM_INVALID;
    while (!code && !producer->welcomed)
        code = take_next(producer, deadline, &cause);
    if (!code)
        code = connection_read_environment(producer->connection, &cause);
    if (code)
        rim_producer_close(producer);
    *opened = code ? NULL : producer;
    return export_error(code, &cause, error);
}

static void destroy_all(struct buffer *buffer, struct slots *slots) {
    for (struct buffer *next = NULL; buffer; buffer = next) {
        next = buffer->next;
        buffer_destroy(buffer, slots);
    }
}

void rim_producer_close(rim_producer *producer) {
    if (!producer)
        return;
    connection_destroy(producer->connection);
    destroy_all(producer->acquired, &producer->slots);
    destroy_all(producer->oldest, &producer->slots);
    while (slots_remove_pool(&producer->slots, true))
        ;
    free(producer);
}

void rim_producer_on_ack(rim_producer *producer, rim_ack_handler *handler, void *user) {
    producer->handler = handler;
    producer->user = user;
}

rim_counts rim_producer_counts(const rim_producer *producer) {
    return producer->counts;
}

size_t rim_producer_max_frame(const rim_producer *producer) {
    return producer->max_frame;
}

size_t rim_producer_slots(const rim_producer *producer) {
    return producer->slots.count;
}

void rim_producer_spin(rim_producer *producer, bool spins) {
    connection_spin(producer->connection, spins);
}

int rim_producer_descriptor(const rim_producer *producer) {
    return connection_descriptor(producer->connection);
}

const char *rim_producer_warning(const rim_producer *producer) {
    return producer->warning.text;
}
