#include "daemon/net/frame.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/net/unpacking.h"
#include "proto/base/clock.h"
#include "proto/base/quantity.h"

bool frame_check_size(size_t size, size_t max_frame, struct error *error) {
    return size <= max_frame ||
           FAIL(error, "%s bytes are past the limit of %s a frame; raise --max-frame",
                grouped(size).text, size_text(max_frame).text);
}

static enum loss take_payload(struct net_context *net, struct frame *frame, zmq_msg_t *parts,
                              struct error *error) {
    const struct geometry *geometry = &frame->header.geometry;
    struct payload *payload = &frame->payload;
    if (!frame_check_size(MAX(payload->bytes.size, geometry_bytes(geometry)),
                          net->settings.max_frame, error))
        return LOSS_TOO_LARGE;
    if (!payload->unpack && !geometry_check_size(geometry, payload->bytes.size, error))
        return LOSS_MALFORMED;
    zmq_msg_t *part = &parts[payload->part];
    ptrdiff_t offset = payload->bytes.data - (const uint8_t *)zmq_msg_data(part);
    zmq_msg_copy(&frame->part, part); /* which shares all but the shortest */
    payload->bytes.data = (const uint8_t *)zmq_msg_data(&frame->part) + offset;
    frame->weight = zmq_msg_size(part) + (payload->unpack ? geometry_bytes(geometry) : 0) +
                    (frame->header.meta ? strlen(frame->header.meta) : 0);
    if (payload->unpack)
        unpacking_prepare(net, frame);
    return LOSS_NONE;
}

struct frame *frame_create(struct sender *sender, uint64_t id) {
    struct frame *frame = must(malloc(sizeof *frame));
    *frame = (struct frame){
        .received_ns = clock_unix_ns(), .sender = sender, .source = sender->number << 32, .id = id};
    zmq_msg_init(&frame->part);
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
    frame_counts_begin(&sender->counts);
    net->arrivals++;
    net->callbacks.on_frame(net->callbacks.context, frame, frame->loss ? reason : NULL);
}

bool frame_receive(struct net_context *net, struct sender *sender, uint64_t id, zmq_msg_t *parts,
                   size_t count) {
    struct parcel parcel = {.count = count, .stream = sender->stream};
    for (size_t i = 0; i < MIN(count, (size_t)PARCEL_PARTS_MAX); i++)
        parcel.parts[i] = (struct bytes){zmq_msg_data(&parts[i]), zmq_msg_size(&parts[i])};
    struct reading reading;
    do {
        struct error reason;
        bool ok = dialect_read(sender->dialect, &parcel, &reading, &reason);
        series_follow(&sender->series, net, &parcel, &reading);
        if (!reading.frames)
            return false;
        struct frame *frame = frame_create(sender, id);
        frame->source |= count ? (uint32_t)zmq_msg_get(parts, ZMQ_SRCFD) : 0;
        frame->header = reading.header;
        frame->payload = reading.payload;
        frame->loss = ok ? take_payload(net, frame, parts, &reason) : LOSS_MALFORMED;
        frame_hand_over(net, frame, &reason);
    } while (++parcel.index < reading.frames && !sender->on_ended);
    return true;
}

void frame_admit(struct frame *frame) {
    if (frame->admitted)
        return;
    frame->admitted = true;
    if (frame->unpacking && !frame->loss)
        unpacking_begin(frame);
    frame->sender->held--;
    frame->sender->on_admitted(frame->sender->context);
}

void frame_end(struct frame *frame, const struct error *reason) {
    struct sender *sender = frame->sender;
    frame_admit(frame);
    frame_counts_end(&sender->counts, frame->loss, frame->received_ns);
    if (frame->slot_taken)
        *frame->slot_taken = false;
    if (sender->on_ended)
        sender->on_ended(sender->context, frame, reason);
    zmq_msg_close(&frame->part);
    header_clear(&frame->header);
    free(frame->unpacking);
    free(frame);
}
