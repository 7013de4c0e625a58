#include "daemon/net/decompression.h"

#include <stdlib.h>

struct decompression {
    struct net_context *net;
    struct frame *frame;
    bool done;

    /* Only the worker thread may use these until `done` is set. */
    uv_work_t work;
    void *pixels;
    struct error error;
};

void decompression_prepare(struct net_context *net, struct frame *frame) {
    frame->decompression = must(malloc(sizeof *frame->decompression));
    *frame->decompression = (struct decompression){net, frame, .work.data = frame->decompression};
}

static void decompress(uv_work_t *work) {
    struct decompression *decompression = work->data;
    const struct frame *frame = decompression->frame;
    decompression->pixels =
        frame->payload.decompress(&frame->payload, &frame->header.geometry, &decompression->error);
}

static void after_decompression(uv_work_t *work, int status) {
    (void)status;
    struct decompression *decompression = work->data;
    struct frame *frame = decompression->frame;
    decompression->done = true;
    if (decompression->pixels) {
        frame->payload.bytes =
            (struct bytes){decompression->pixels, geometry_bytes(&frame->header.geometry)};
        frame->release_message(frame);
    }
    decompression->net->callbacks.on_change(decompression->net->callbacks.context);
}

void decompression_begin(struct frame *frame) {
    uv_queue_work(frame->decompression->net->loop, &frame->decompression->work, decompress,
                  after_decompression);
}

void decompression_destroy(struct decompression *decompression) {
    if (decompression)
        free(decompression->pixels);
    free(decompression);
}

bool frame_is_compressed(const struct frame *frame) {
    return frame->decompression && !frame->decompression->done;
}

const struct error *decompression_failure(const struct frame *frame) {
    return frame->decompression && !frame->decompression->pixels ? &frame->decompression->error
                                                                 : NULL;
}
