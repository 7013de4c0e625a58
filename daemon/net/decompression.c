#include "daemon/net/decompression.h"

#include <stdlib.h>

#include "daemon/loop/workers.h"

struct decompression {
    struct net_context *net;
    struct frame *frame;
    bool done;

    /* Only the worker thread may use these until `done` is set. */
    struct task task;
    void *pixels;
    struct error error;
};

void decompression_prepare(struct net_context *net, struct frame *frame) {
    frame->decompression = must(malloc(sizeof *frame->decompression));
    *frame->decompression = (struct decompression){net, frame};
}

static void decompress(void *context) {
    struct decompression *decompression = context;
    const struct frame *frame = decompression->frame;
    decompression->pixels =
        frame->payload.decompress(&frame->payload, &frame->header.geometry, &decompression->error);
}

static void after_decompression(void *context) {
    struct decompression *decompression = context;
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
    struct decompression *decompression = frame->decompression;
    decompression->task =
        (struct task){decompress, after_decompression, decompression, frame->sender};
    workers_submit(decompression->net->pixel_workers, &decompression->task);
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
