/* A result as the library's user holds it. It depends on no chain, so it can outlive its own. Any
 * thread may call, for a result that no other thread is using. */
#pragma once

#include "client/engine/buffer_pool.h"
#include "client/result/described_result.h"
#include "kernels/runtime/instance_run.h"

struct chain_result {
    struct described_result described; /* first, so that its pointer can be cast to this struct */
    struct pooled_buffer *buffer;      /* the pixels are in this buffer, or else in `copy` */
    void *copy;
};

/* Starts the result of a frame that is being submitted. It copies what it keeps. */
struct chain_result *chain_result_create(const rim_frame *frame, uint64_t number, const char *chain,
                                         uint64_t revision);

/* Completes it with the value that the device made, and takes over the buffer, even on failure. */
bool chain_result_fill(struct chain_result *result, const struct frame_result *value,
                       struct pooled_buffer *buffer, uint64_t seq, struct error *error);

void chain_result_destroy(struct chain_result *result);
