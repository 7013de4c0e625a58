#include "daemon/net/unpacking.h"

#include <stdlib.h>

struct unpacking {
    struct net_context *net;
    struct frame *frame;
    bool done;

    /* Only the worker thread may use these until `done` is set. */
    uv_work_t work;
    void *pixels;
    struct error error;
};

void unpacking_prepare(struct net_context *net, struct frame *frame) {
    frame->unpacking = must(malloc(sizeof *frame->unpacking));
    *frame->unpacking = (struct unpacking){net, frame, .work.data = frame->unpacking};
}

static void decompress(uv_work_t *work) {
    struct unpacking *unpacking = work->data;
    const struct frame *frame = unpacking->frame;
    unpacking->pixels =
        frame->payload.decompress(&frame->payload, &frame->header.geometry, &unpacking->error);
}

static void after_unpacking(uv_work_t *work, int status) {
    (void)status;
    struct unpacking *unpacking = work->data;
    struct frame *frame = unpacking->frame;
    unpacking->done = true;
    if (unpacking->pixels) {
        frame->payload.bytes =
            (struct bytes){unpacking->pixels, geometry_bytes(&frame->header.geometry)};
        frame->release_message(frame);
    }
    unpacking->net->callbacks.on_change(unpacking->net->callbacks.context);
}

void unpacking_begin(struct frame *frame) {
    uv_queue_work(frame->unpacking->net->loop, &frame->unpacking->work, decompress,
                  after_unpacking);
}

void unpacking_destroy(struct unpacking *unpacking) {
    if (unpacking)
        free(unpacking->pixels);
    free(unpacking);
}

bool frame_is_packed(const struct frame *frame) {
    return frame->unpacking && !frame->unpacking->done;
}

const struct error *unpacking_failure(const struct frame *frame) {
    return frame->unpacking && !frame->unpacking->pixels ? &frame->unpacking->error : NULL;
}
