#include "daemon/net/zeromq_frames.h"

#include <string.h>
#include <sys/param.h>

#include "daemon/net/decompression.h"

/* A frame and the message part that holds its pixels, in one allocation. */
struct zeromq_frame {
    struct frame frame;
    zmq_msg_t part;
};

static void release_message(struct frame *frame) {
    zmq_msg_close(&((struct zeromq_frame *)frame)->part);
    frame->release_message = NULL;
}

static enum loss take_payload(struct net_context *net, struct zeromq_frame *holder,
                              zmq_msg_t *parts, struct error *error) {
    struct frame *frame = &holder->frame;
    const struct geometry *geometry = &frame->header.geometry;
    struct payload *payload = &frame->payload;
    if (!frame_check_size(MAX(payload->bytes.size, geometry_bytes(geometry)),
                          net->settings.max_frame, error))
        return LOSS_TOO_LARGE;
    if (!payload->decompress && !geometry_check_size(geometry, payload->bytes.size, error))
        return LOSS_MALFORMED;
    zmq_msg_t *part = &parts[payload->part];
    ptrdiff_t offset = payload->bytes.data - (const uint8_t *)zmq_msg_data(part);
    zmq_msg_init(&holder->part);
    zmq_msg_copy(&holder->part, part); /* libzmq shares the bytes, unless there are very few */
    frame->release_message = release_message;
    payload->bytes.data = (const uint8_t *)zmq_msg_data(&holder->part) + offset;
    frame->queue_bytes = zmq_msg_size(part) + (payload->decompress ? geometry_bytes(geometry) : 0) +
                         (frame->header.meta ? strlen(frame->header.meta) : 0);
    if (payload->decompress)
        decompression_prepare(net, frame);
    return LOSS_NONE;
}

bool zeromq_read_frames(struct net_context *net, struct sender *sender, uint64_t id,
                        zmq_msg_t *parts, size_t count) {
    struct multipart message = {.count = count, .stream = sender->stream};
    for (size_t i = 0; i < MIN(count, (size_t)MULTIPART_PARTS_MAX); i++)
        message.parts[i] = (struct bytes){zmq_msg_data(&parts[i]), zmq_msg_size(&parts[i])};
    struct parsed_frame parsed;
    do {
        struct error reason;
        bool ok = dialect_read(sender->dialect, &message, &parsed, &reason);
        series_follow(&sender->series, net, &message, &parsed);
        if (!parsed.frames)
            return false;
        struct frame *frame = frame_create(sizeof(struct zeromq_frame), sender, id);
        frame->source |= count ? (uint32_t)zmq_msg_get(parts, ZMQ_SRCFD) : 0;
        frame->header = parsed.header;
        frame->payload = parsed.payload;
        frame->loss =
            ok ? take_payload(net, (struct zeromq_frame *)frame, parts, &reason) : LOSS_MALFORMED;
        frame_dispatch(net, frame, &reason);
    } while (++message.index < parsed.frames && !sender->on_ended);
    return true;
}
