#include "daemon/net/frame.h"

#include <stdlib.h>

#include "daemon/net/decompression.h"
#include "daemon/net/free_list.h"
#include "proto/base/clock.h"
#include "proto/base/quantity.h"

static struct free_list spare_frames;

bool frame_check_size(size_t size, size_t max_frame, struct error *error) {
    return size <= max_frame ||
           FAIL(error, "%s bytes are past the limit of %s a frame; raise --max-frame",
                grouped(size).text, size_text(max_frame).text);
}

struct frame *frame_create(size_t size, struct sender *sender, uint64_t id) {
    struct frame *frame =
        size == sizeof *frame ? free_list_take(&spare_frames, size) : must(malloc(size));
    *frame = (struct frame){
        .received_ns = clock_unix_ns(), .sender = sender, .source = sender->number << 32, .id = id};
    return frame;
}

void frame_dispatch(struct net_context *net, struct frame *frame, struct error *reason) {
    struct sender *sender = frame->sender;
    if (!frame->loss && sender->unadmitted_max && sender->unadmitted >= sender->unadmitted_max) {
        frame->loss = LOSS_NO_CREDIT;
        error_set(reason,
                  "it was sent without credit while %zu other frames waited for space in the "
                  "queue; send only what the "
                  "credit allows",
                  sender->unadmitted);
    }
    sender->unadmitted++;
    frame_counts_begin(&sender->counts);
    net->arrivals++;
    net->callbacks.on_frame(net->callbacks.context, frame, frame->loss ? reason : NULL);
}

void frame_admit(struct frame *frame) {
    if (frame->admitted)
        return;
    frame->admitted = true;
    if (frame->decompression && !frame->loss)
        decompression_begin(frame);
    frame->sender->unadmitted--;
    frame->sender->on_admitted(frame->sender->context);
}

void frame_end(struct frame *frame, const struct error *reason) {
    struct sender *sender = frame->sender;
    frame_admit(frame);
    frame_counts_end(&sender->counts, frame->loss, frame->latency);
    if (frame->slot_taken)
        *frame->slot_taken = false;
    if (sender->on_ended)
        sender->on_ended(sender->context, frame, reason);
    if (frame->release_message)
        frame->release_message(frame);
    header_clear(&frame->header);
    decompression_destroy(frame->decompression);
    free_list_put(&spare_frames, frame); /* a larger object serves as well */
}
