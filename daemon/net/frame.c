#include "daemon/net/frame.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "proto/clock.h"
#include "proto/quantity.h"

static const struct {
    const char *name;
    enum outcome outcome;
} losses[LOSS_COUNT] = {
    [LOSS_NONE] = {"none", OUTCOME_PROCESSED},
    [LOSS_MALFORMED] = {"malformed", OUTCOME_REJECTED},
    [LOSS_TOO_LARGE] = {"too_large", OUTCOME_REJECTED},
    [LOSS_TOO_MANY_STREAMS] = {"too_many_streams", OUTCOME_REJECTED},
    [LOSS_CHAIN_FAILED] = {"chain_failed", OUTCOME_REJECTED},
    [LOSS_OVERFLOW] = {"overflow", OUTCOME_DROPPED},
    [LOSS_NO_CREDIT] = {"no_credit", OUTCOME_DROPPED},
    [LOSS_NO_OUTPUT] = {"no_output", OUTCOME_DROPPED},
};

const char *loss_name(enum loss loss) {
    return losses[loss].name;
}

enum outcome loss_outcome(enum loss loss) {
    return losses[loss].outcome;
}

void tally_begin(struct tally *tally) {
    tally->received++;
    tally->in_flight++;
}

void tally_end(struct tally *tally, const struct frame *frame) {
    tally->in_flight--;
    tally->ended[frame->loss]++;
    if (!frame->loss)
        latency_add(&tally->latency, frame->received_ns);
}

uint64_t tally_of(const struct tally *tally, enum outcome outcome) {
    uint64_t count = 0;
    for (enum loss loss = 0; loss < LOSS_COUNT; loss++)
        count += loss_outcome(loss) == outcome ? tally->ended[loss] : 0;
    return count;
}

bool frame_check_size(size_t size, size_t max_frame, struct error *error) {
    return size <= max_frame ||
           FAIL(error, "%s bytes are past the limit of %s a frame; raise --max-frame",
                grouped(size).text, size_text(max_frame).text);
}

/* The topic only stands in for the header's "stream", so beside that one it may be anything. */
static bool read_header(zmq_msg_t *topic_part, zmq_msg_t *header_part, struct frame *frame,
                        struct error *error) {
    struct header *header = &frame->header;
    struct topic topic = {0};
    struct error topic_error;
    bool has_topic = topic_part && zmq_msg_size(topic_part);
    bool topic_ok = has_topic && topic_parse(zmq_msg_data(topic_part), zmq_msg_size(topic_part),
                                             &topic, &topic_error);
    const char *fallback = topic_ok    ? topic.stream.text
                           : has_topic ? ""
                                       : frame->sender->stream.text;
    bool ok =
        header_parse(zmq_msg_data(header_part), zmq_msg_size(header_part), fallback, header, error);
    if (*header->stream.text)
        return ok;
    if (topic_ok)
        header->stream = topic.stream;
    return ok && FAIL(error, "in its topic part, %s", topic_error.text);
}

static enum loss read_frame(struct frame *frame, zmq_msg_t *parts, size_t count, size_t max_frame,
                            struct error *error) {
    /* Even with a wrong number of parts, the header may tell whose loss this is. */
    bool ok = count && read_header(count == 3 ? parts : NULL, &parts[count == 3], frame, error);
    if (count != 2 && count != 3)
        ok = FAIL(error, "it has %zu part%s; send [header, pixels] as one multipart message", count,
                  count == 1 ? "" : "s");
    if (!ok)
        return LOSS_MALFORMED;
    const struct geometry *geometry = &frame->header.geometry;
    zmq_msg_t *pixels = &parts[count - 1];
    if (!frame_check_size(MAX(zmq_msg_size(pixels), geometry_bytes(geometry)), max_frame, error))
        return LOSS_TOO_LARGE;
    if (!geometry_check_size(geometry, zmq_msg_size(pixels), error))
        return LOSS_MALFORMED;
    frame->weight = zmq_msg_size(pixels) + (frame->header.meta ? strlen(frame->header.meta) : 0);
    zmq_msg_move(&frame->pixels, pixels);
    return LOSS_NONE;
}

struct frame *frame_create(struct sender *sender, uint64_t id) {
    struct frame *frame = must(malloc(sizeof *frame));
    *frame = (struct frame){
        .received_ns = clock_unix_ns(), .sender = sender, .source = sender->number << 32, .id = id};
    zmq_msg_init(&frame->pixels);
    return frame;
}

void frame_hand_over(struct net_context *net, struct frame *frame, struct error *reason) {
    struct sender *sender = frame->sender;
    if (!frame->loss && sender->held_max && sender->held >= sender->held_max) {
        frame->loss = LOSS_NO_CREDIT;
        error_set(reason,
                  "it came without credit while %zu others waited for room; send only what the "
                  "credit allows",
                  sender->held);
    }
    sender->held++;
    tally_begin(&sender->tally);
    net->arrivals++;
    net->callbacks.on_frame(net->callbacks.context, frame, frame->loss ? reason : NULL);
}

void frame_receive(struct net_context *net, struct sender *sender, uint64_t id, zmq_msg_t *parts,
                   size_t count) {
    struct frame *frame = frame_create(sender, id);
    struct error reason;
    frame->source |= count ? (uint32_t)zmq_msg_get(parts, ZMQ_SRCFD) : 0;
    frame->loss = read_frame(frame, parts, count, net->settings.max_frame, &reason);
    frame_hand_over(net, frame, &reason);
}

const void *frame_pixels(struct frame *frame) {
    return zmq_msg_data(&frame->pixels);
}

void frame_admit(struct frame *frame) {
    if (frame->admitted)
        return;
    frame->admitted = true;
    frame->sender->held--;
    frame->sender->on_admitted(frame->sender->context);
}

void frame_free_pixels(struct frame *frame) {
    zmq_msg_close(&frame->pixels);
    zmq_msg_init(&frame->pixels);
}

void frame_end(struct frame *frame, const struct error *reason) {
    struct sender *sender = frame->sender;
    frame_admit(frame);
    tally_end(&sender->tally, frame);
    if (frame->slot_taken)
        *frame->slot_taken = false;
    if (sender->on_ended)
        sender->on_ended(sender->context, frame, reason);
    zmq_msg_close(&frame->pixels);
    header_clear(&frame->header);
    free(frame);
}
