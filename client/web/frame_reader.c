#include "client/web/frame_reader.h"

enum {
    READ_MS = 200,
    CONNECT_MS = 700, /* shorter than a request waits, so that it can report the failure */
    CATCH_UP_READS_MAX = 32,
    ROUNDS_MAX = 3,
};

bool selection_equal(const struct selection *a, const struct selection *b) {
    bool equal = a->count == b->count && name_equal(&a->stream, &b->stream);
    for (size_t i = 0; equal && i < a->count; i++)
        equal = name_equal(&a->outputs[i], &b->outputs[i]);
    return equal;
}

bool frame_reader_open(struct frame_reader *reader, const char *at,
                       const struct selection *selection, struct error *error) {
    for (; reader->count < selection->count; reader->count++) {
        struct topic topic = {selection->stream, selection->outputs[reader->count]};
        rim_error cause;
        rim_code code = rim_subscriber_open(at, topic_text(&topic).text, RIM_SAMPLED, CONNECT_MS,
                                            &reader->subscribers[reader->count], &cause);
        if (code && (reader->count < SIDES || code != RIM_FAILED))
            return FAIL(error, "%s", cause.text);
    }
    return true;
}

static void release(struct frame_reader *reader, size_t output) {
    rim_subscriber_release(reader->subscribers[output], reader->held[output]);
    reader->held[output] = NULL;
}

void frame_reader_release(struct frame_reader *reader) {
    for (size_t output = 0; output < reader->count; output++)
        release(reader, output);
}

void frame_reader_close(struct frame_reader *reader) {
    frame_reader_release(reader);
    for (size_t output = 0; output < reader->count; output++)
        rim_subscriber_close(reader->subscribers[output]);
}

static bool read_output(struct frame_reader *reader, size_t output, int timeout_ms,
                        struct error *error) {
    rim_error cause;
    release(reader, output);
    rim_code code =
        rim_subscriber_read(reader->subscribers[output], timeout_ms, &reader->held[output], &cause);
    return !code || code == RIM_TIMEOUT || FAIL(error, "%s", cause.text);
}

/* Returns the side that has the older frame, or SIDES if both have the same frame. */
static enum side side_behind(const struct frame_reader *reader) {
    const rim_result *raw = reader->held[SIDE_RAW], *result = reader->held[SIDE_RESULT];
    if (!raw || !result)
        return raw ? SIDE_RESULT : SIDE_RAW;
    return raw->received_ns == result->received_ns  ? SIDES
           : raw->received_ns < result->received_ns ? SIDE_RAW
                                                    : SIDE_RESULT;
}

/* Reads both sides of one frame. A side stays empty if it does not reach that frame, for example
 * because the chain cannot process it. */
static bool read_sides(struct frame_reader *reader, struct error *error) {
    if (!read_output(reader, SIDE_RAW, READ_MS, error) ||
        !read_output(reader, SIDE_RESULT, 0, error))
        return false;
    bool has_result = reader->held[SIDE_RAW] || reader->held[SIDE_RESULT];
    for (int reads = 0; has_result && side_behind(reader) != SIDES && reads < CATCH_UP_READS_MAX;
         reads++) {
        enum side side = side_behind(reader);
        if (!read_output(reader, side, READ_MS, error))
            return false;
        has_result = reader->held[side];
    }
    if (side_behind(reader) != SIDES)
        release(reader, side_behind(reader));
    return true;
}

/* The daemon delivers a frame's results together, so these need no waiting. Returns false if one is
 * already of a later frame. An output that was removed simply has no result. */
static bool read_tables(struct frame_reader *reader, uint64_t received_ns) {
    bool is_newest = true;
    for (size_t output = SIDES; output < reader->count; output++) {
        const rim_result *const *held = &reader->held[output];
        if (reader->subscribers[output] && (!*held || (*held)->received_ns < received_ns))
            read_output(reader, output, 0, &(struct error){""});
        is_newest &= !*held || (*held)->received_ns <= received_ns;
    }
    return is_newest;
}

bool frame_reader_read(struct frame_reader *reader, const rim_result *results[SELECTED_MAX],
                       struct error *error) {
    const rim_result *frame = NULL;
    for (int round = 0; round < ROUNDS_MAX; round++) {
        if (!read_sides(reader, error))
            return false;
        frame = reader->held[reader->held[SIDE_RAW] ? SIDE_RAW : SIDE_RESULT];
        if (!frame || read_tables(reader, frame->received_ns))
            break;
    }
    for (size_t output = 0; output < SELECTED_MAX; output++) {
        const rim_result *held = reader->held[output];
        results[output] = frame && held && held->received_ns == frame->received_ns ? held : NULL;
    }
    return true;
}
