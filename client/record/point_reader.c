#include "client/record/point_reader.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "client/common/interrupt.h"
#include "client/common/json_lookup.h"
#include "client/common/outage.h"
#include "client/common/remote.h"
#include "client/common/terminal.h"
#include "client/record/stream_mark.h"
#include "proto/base/clock.h"
#include "proto/base/quantity.h"

enum { ANSWER_MS = 500, UNFINISHED_WAIT_MS = 1000 };

struct topic_reader {
    rim_subscriber *subscriber;
    const struct name *stream;
    const rim_result *next; /* the oldest result that has not been given out, or NULL */
    bool has_begun, has_failed;
    struct stream_mark last; /* the beginning, with the number of the last result since then */
    struct stream_mark end;
    uint64_t unfinished; /* frames from before the end that the daemon has not finished */

    /* What the last `synchronise` found. Results with a lower `seq` than `made` had been delivered.
     * If `is_drained`, none of this topic's results from before that are still to come. */
    uint64_t made;
    bool is_drained;
};

struct point_reader {
    const struct arguments *arguments;
    uint64_t wanted, begin_ns, end_ns; /* `end_ns` is UINT64_MAX until it is known */
    double settle_by;                  /* 0 until the end is marked */
    bool is_settled;                   /* the daemon has finished those frames */
    struct outage outage;
    struct point_outcome outcome;
    const rim_result *given[RECORDING_TOPICS_MAX];
    size_t count;
    struct topic_reader topics[RECORDING_TOPICS_MAX];
};

/* Beginning */

static bool has_average(const char *chain) {
    static const char name[] = "average";
    for (const char *stage = chain; stage; stage = strchr(stage, '|')) {
        stage += strspn(stage, "| \t\r\n");
        if (strncasecmp(stage, name, strlen(name)) == 0 && strchr("| \t\r\n", stage[strlen(name)]))
            return true;
    }
    return false;
}

/* Returns NULL if the daemon does not answer soon. The caller releases the status. */
static json_object *ask_status(const struct point_reader *reader) {
    json_object *status = NULL;
    remote_status(reader->arguments->at, ANSWER_MS, &status, &(struct error){""});
    return status;
}

/* Only the first result of an average can rest on frames from both sides of the beginning. It does
 * not if the producer has restarted, because the average then starts again. */
static bool is_from_before(const struct point_reader *reader, struct topic_reader *topic,
                           const rim_result *result) {
    if (topic->has_begun)
        return false;
    if (result->received_ns <= reader->begin_ns)
        return true;
    topic->has_begun = true;
    if (!topic->last.has_frame || result->first_frame > topic->last.last_frame ||
        !has_average(result->chain))
        return false;
    json_object *status = ask_status(reader);
    bool has_restarted = stream_mark_of(status, topic->stream).restarts > topic->last.restarts;
    json_object_put(status);
    return !has_restarted && !result->restarted;
}

static enum exit_status mark_beginning(struct point_reader *reader, struct error *error) {
    json_object *status = NULL;
    enum exit_status outcome =
        remote_status(reader->arguments->at, reader->arguments->timeout_ms, &status, error);
    reader->begin_ns = count_at(status, "/time_ns");
    for (size_t i = 0; i < reader->count; i++)
        reader->topics[i].last = stream_mark_of(status, reader->topics[i].stream);
    json_object_put(status);
    if (outcome || reader->begin_ns)
        return outcome;
    error_set(error, "the daemon is too old for recording to HDF5; upgrade and restart it");
    return STATUS_FAILED;
}

enum exit_status point_reader_create(const struct arguments *arguments,
                                     const struct nexus_settings *settings, uint64_t count,
                                     struct point_reader **reader, struct error *error) {
    struct point_reader *created = *reader = must(malloc(sizeof *created));
    *created =
        (struct point_reader){arguments, count, .end_ns = UINT64_MAX,
                              .outage = outage_allowed(arguments), .count = settings->topic_count};
    for (size_t i = 0; i < created->count; i++) {
        rim_error cause;
        created->topics[i].stream = &settings->topics[i].stream;
        rim_code code =
            rim_subscriber_open(arguments->at, topic_text(&settings->topics[i]).text,
                                arguments->given[OPTION_SKIP] ? RIM_SKIP : RIM_ALL,
                                arguments->timeout_ms, &created->topics[i].subscriber, &cause);
        if (code)
            return remote_outcome(code, &cause, error);
    }
    return mark_beginning(created, error);
}

static void release_given(struct point_reader *reader) {
    for (size_t i = 0; i < reader->count; i++) {
        if (reader->given[i])
            rim_subscriber_release(reader->topics[i].subscriber, reader->given[i]);
        reader->given[i] = NULL;
    }
}

void point_reader_destroy(struct point_reader *reader) {
    if (!reader)
        return;
    release_given(reader);
    for (struct topic_reader *topic = reader->topics; topic < reader->topics + reader->count;
         topic++) {
        if (topic->next)
            rim_subscriber_release(topic->subscriber, topic->next);
        rim_subscriber_close(topic->subscriber);
    }
    free(reader);
}

/* Receiving */

static void fail_topic(struct point_reader *reader, struct topic_reader *topic, const char *cause) {
    topic->has_failed = true;
    if (!*reader->outcome.failure.text)
        error_set(&reader->outcome.failure, "%s", cause);
}

static rim_code receive(struct point_reader *reader, struct topic_reader *topic, rim_error *cause) {
    rim_code code = RIM_OK;
    while (!code && !topic->next && !topic->has_failed) {
        code = rim_subscriber_read(topic->subscriber, 0, &topic->next, cause);
        topic->is_drained &= code != RIM_OK; /* more may be waiting in the daemon for credit */
        if (!code && is_from_before(reader, topic, topic->next)) {
            rim_subscriber_release(topic->subscriber, topic->next);
            topic->next = NULL;
        }
    }
    if (topic->next && topic->next->restarted)
        topic->made = MIN(topic->made, topic->next->seq + 1);
    if (code == RIM_CUT_OFF)
        say("%s", cause->text);
    reader->outcome.losses_uncertain |= code == RIM_CUT_OFF;
    if (code == RIM_FAILED || code == RIM_INVALID)
        fail_topic(reader, topic, cause->text);
    return code;
}

/* Gives each topic its next result, if one has come. Does not wait. */
static void receive_all(struct point_reader *reader) {
    rim_error cause, disconnection;
    bool is_disconnected = false;
    for (size_t i = 0; i < reader->count; i++) {
        if (receive(reader, &reader->topics[i], &cause) == RIM_DISCONNECTED) {
            is_disconnected = true;
            disconnection = cause;
        }
    }
    if (outage_tolerate(&reader->outage, is_disconnected ? RIM_DISCONNECTED : RIM_OK,
                        &disconnection) == RIM_DISCONNECTED) {
        reader->outcome.losses_uncertain = true;
        for (size_t i = 0; i < reader->count; i++)
            fail_topic(reader, &reader->topics[i], disconnection.text);
    }
}

/* The daemon delivers all results of a frame before it answers a later question. So this first asks
 * how many results the topics with a result have, and then asks the others, to learn that nothing
 * older than those results is on its way to them. */
static void synchronise(struct point_reader *reader) {
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < reader->count; i++) {
            struct topic_reader *topic = &reader->topics[i];
            if ((topic->next != NULL) != (pass == 0))
                continue;
            uint64_t results = 0, missing = 0;
            rim_error cause;
            rim_code code = topic->has_failed ? RIM_FAILED
                                              : rim_subscriber_behind(topic->subscriber, ANSWER_MS,
                                                                      &results, &missing, &cause);
            topic->made = topic->next ? topic->next->seq + 1 + results : 0;
            topic->is_drained = !topic->next && code != RIM_TIMEOUT;
            if (code == RIM_FAILED && !topic->has_failed)
                fail_topic(reader, topic, cause.text);
        }
    }
    receive_all(reader);
}

void point_reader_wait(const struct point_reader *reader) {
    struct pollfd waits[RECORDING_TOPICS_MAX];
    for (size_t i = 0; i < reader->count; i++) {
        const struct topic_reader *topic = &reader->topics[i];
        bool is_awaited = !topic->next && !topic->has_failed;
        waits[i] =
            (struct pollfd){is_awaited ? rim_subscriber_descriptor(topic->subscriber) : -1, POLLIN};
    }
    poll(waits, reader->count, reader->end_ns == UINT64_MAX ? INTERRUPT_POLL_MS : 1);
}

/* Ordering */

static bool has_enough(const struct point_reader *reader) {
    return reader->wanted && reader->outcome.counts[0].results == reader->wanted;
}

static bool is_earlier(const rim_result *a, const rim_result *b) {
    return a->received_ns != b->received_ns ? a->received_ns < b->received_ns
                                            : a->frame.number < b->frame.number;
}

/* The topic with the earliest result that belongs to the point, or NULL. */
static struct topic_reader *find_earliest(struct point_reader *reader) {
    struct topic_reader *found = NULL;
    for (size_t i = has_enough(reader); i < reader->count; i++) {
        struct topic_reader *topic = &reader->topics[i];
        if (topic->next && topic->next->received_ns <= reader->end_ns &&
            (!found || is_earlier(topic->next, found->next)))
            found = topic;
    }
    return found;
}

/* Whether no topic can still get a result from before the next one of `earliest`. */
static bool is_in_turn(const struct point_reader *reader, const struct topic_reader *earliest) {
    for (size_t i = has_enough(reader); i < reader->count; i++) {
        const struct topic_reader *topic = &reader->topics[i];
        if (!topic->next && !topic->has_failed &&
            !(topic->is_drained && (!earliest || earliest->next->seq < earliest->made)))
            return false;
    }
    return true;
}

/* Returns the frames that were lost just before. For the first result, the library's count can
 * include some from before the beginning. */
static uint64_t count_result(struct point_reader *reader, size_t index, const rim_result *result) {
    struct topic_reader *topic = &reader->topics[index];
    struct point_counts *counts = &reader->outcome.counts[index];
    if (result->restarted && !index)
        say("the daemon has restarted before frame %s", grouped(result->frame.number).text);
    /* If the numbers start again, we cannot tell how many frames the old daemon lost. */
    reader->outcome.losses_uncertain |=
        result->restarted && result->frame.number <= topic->last.last_frame;
    struct stream_mark now = {true, result->frame.number};
    uint64_t between = stream_mark_distance(&topic->last, &now) - 1;
    uint64_t lost = counts->results ? result->lost_before : MIN(result->lost_before, between);
    topic->last = now;
    counts->results++;
    counts->lost += lost;
    return lost;
}

static void give_frame(struct point_reader *reader, const struct topic_reader *earliest,
                       struct point_frame *given) {
    const rim_result *frame = earliest->next;
    const struct name *stream = earliest->stream;
    for (size_t i = has_enough(reader); i < reader->count; i++) {
        struct topic_reader *topic = &reader->topics[i];
        if (!topic->next || !name_equal(topic->stream, stream) || is_earlier(frame, topic->next))
            continue;
        given->lost_before[i] = count_result(reader, i, topic->next);
        given->results[i] = reader->given[i] = topic->next;
        topic->next = NULL;
    }
    if (reader->given[0] && has_enough(reader)) {
        reader->end_ns = frame->received_ns;
        reader->settle_by = 0; /* an earlier stop has marked a later end */
    }
}

/* Ending */

static bool ends_with_first(const struct point_reader *reader, const struct topic_reader *topic) {
    return has_enough(reader) && name_equal(topic->stream, reader->topics[0].stream);
}

static bool needs_status(const struct point_reader *reader) {
    for (size_t i = 0; i < reader->count; i++)
        if (!ends_with_first(reader, &reader->topics[i]))
            return true;
    return false;
}

static void mark_end(struct point_reader *reader, json_object *status) {
    reader->settle_by = clock_seconds() + UNFINISHED_WAIT_MS / 1000.0;
    for (size_t i = 0; i < reader->count; i++) {
        struct topic_reader *topic = &reader->topics[i];
        topic->end = ends_with_first(reader, topic) ? reader->topics[0].last
                                                    : stream_mark_of(status, topic->stream);
        topic->unfinished = topic->end.arrived - topic->end.finished;
    }
}

/* Whether the daemon has finished the frames that arrived before the end. If it finishes none of
 * them for a while, as when a chain is compiled or another subscriber holds the stream up, they are
 * lost. */
static bool has_settled(struct point_reader *reader) {
    json_object *status = needs_status(reader) ? ask_status(reader) : NULL;
    if (!reader->settle_by)
        mark_end(reader, status);
    bool finished = true;
    for (size_t i = 0; i < reader->count; i++) {
        struct topic_reader *topic = &reader->topics[i];
        struct stream_mark now = stream_mark_of(status, topic->stream);
        uint64_t left = topic->next || topic->has_failed
                            ? 0
                            : topic->end.arrived - MIN(now.finished, topic->end.arrived);
        if (left < topic->unfinished) {
            topic->unfinished = left;
            reader->settle_by = clock_seconds() + UNFINISHED_WAIT_MS / 1000.0;
        }
        finished &= !topic->unfinished;
    }
    json_object_put(status);
    return finished || clock_seconds() > reader->settle_by;
}

/* A loss after a topic's last result may lie before or after the end. The frame numbers limit it.
 */
static void count_last_losses(struct point_reader *reader) {
    for (size_t i = has_enough(reader); i < reader->count; i++) {
        struct topic_reader *topic = &reader->topics[i];
        uint64_t results = 0, missing = 0, most = stream_mark_distance(&topic->last, &topic->end);
        if (!most || topic->has_failed)
            continue;
        if (!topic->next &&
            rim_subscriber_behind(topic->subscriber, ANSWER_MS, &results, &missing, NULL))
            reader->outcome.losses_uncertain = true;
        receive(reader, topic, &(rim_error){""});
        uint64_t lost = topic->next ? topic->next->lost_before : results + missing;
        reader->outcome.lost_after[i] = MIN(lost + topic->unfinished, most);
        reader->outcome.counts[i].lost += reader->outcome.lost_after[i];
    }
}

void point_reader_stop(struct point_reader *reader) {
    if (reader->end_ns != UINT64_MAX)
        return;
    json_object *status = ask_status(reader);
    reader->end_ns = status ? count_at(status, "/time_ns") : UINT64_MAX - 1;
    mark_end(reader, status);
    json_object_put(status);
}

void point_reader_peek(struct point_reader *reader, struct point_frame *frame) {
    receive_all(reader);
    *frame = (struct point_frame){0};
    for (size_t i = 0; i < reader->count; i++)
        frame->results[i] = reader->topics[i].next;
}

enum point_step point_reader_next(struct point_reader *reader, struct point_frame *frame) {
    release_given(reader);
    receive_all(reader);
    if (*reader->outcome.failure.text)
        point_reader_stop(reader);
    struct topic_reader *earliest = find_earliest(reader);
    bool is_ending = !earliest && reader->end_ns != UINT64_MAX &&
                     (reader->is_settled = reader->is_settled || has_settled(reader));
    if (is_ending || (earliest && !is_in_turn(reader, earliest))) {
        synchronise(reader);
        earliest = find_earliest(reader);
    }
    if (earliest && is_in_turn(reader, earliest)) {
        *frame = (struct point_frame){0};
        give_frame(reader, earliest, frame);
        return POINT_FRAME;
    }
    if (!earliest && is_ending &&
        (is_in_turn(reader, NULL) || clock_seconds() > reader->settle_by + 1)) {
        count_last_losses(reader);
        return POINT_ENDED;
    }
    if (!earliest)
        point_reader_wait(reader);
    return POINT_WAITING;
}

const struct point_outcome *point_reader_outcome(const struct point_reader *reader) {
    return &reader->outcome;
}
