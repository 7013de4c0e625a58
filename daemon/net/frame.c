#include "daemon/net/frame.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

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
};

const char *loss_name(enum loss loss) {
    return losses[loss].name;
}

enum outcome loss_outcome(enum loss loss) {
    return losses[loss].outcome;
}

static uint64_t unix_time_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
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
    size_t size = MAX(zmq_msg_size(pixels), geometry_bytes(geometry));
    if (size > max_frame) {
        error_set(error, "%s bytes are past the limit of %s a frame; raise --max-frame",
                  grouped(size).text, size_text(max_frame).text);
        return LOSS_TOO_LARGE;
    }
    if (!geometry_check_size(geometry, zmq_msg_size(pixels), error))
        return LOSS_MALFORMED;
    zmq_msg_move(&frame->pixels, pixels);
    return LOSS_NONE;
}

void frame_receive(struct net_context *net, struct sender *sender, uint64_t id, zmq_msg_t *parts,
                   size_t count) {
    struct frame *frame = must(malloc(sizeof *frame));
    *frame = (struct frame){.received_ns = unix_time_ns(), .sender = sender, .id = id};
    zmq_msg_init(&frame->pixels);
    struct error reason;
    frame->loss = read_frame(frame, parts, count, net->settings.max_frame, &reason);
    if (!frame->loss && sender->held_max && sender->held >= sender->held_max) {
        frame->loss = LOSS_NO_CREDIT;
        error_set(&reason,
                  "it came without credit while %zu others waited for room; send only what the "
                  "credit allows",
                  sender->held);
    }
    sender->held++;
    sender->frames++;
    net->arrivals++;
    net->callbacks.on_frame(net->callbacks.context, frame, frame->loss ? &reason : NULL);
}

const void *frame_pixels(struct frame *frame) {
    return zmq_msg_data(&frame->pixels);
}

size_t frame_size(const struct frame *frame) {
    return zmq_msg_size(&frame->pixels) + (frame->header.meta ? strlen(frame->header.meta) : 0);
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
    sender->frames--;
    if (sender->on_ended)
        sender->on_ended(sender->context, frame->id, loss_outcome(frame->loss), reason);
    zmq_msg_close(&frame->pixels);
    header_clear(&frame->header);
    free(frame);
}
