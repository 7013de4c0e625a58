#include "client/engine/result.h"

#include <stdlib.h>
#include <string.h>

#include "proto/base/clock.h"
#include "proto/base/quantity.h"

/* A value of up to this size is copied in microseconds, which is not worth a pinned buffer. */
enum { ALWAYS_COPIED_BYTES = 64 << 10 };

struct chain_result *chain_result_create(const rim_frame *frame, uint64_t number, const char *chain,
                                         uint64_t revision) {
    struct chain_result *result = must(calloc(1, sizeof *result));
    uint64_t now_ns = clock_unix_ns();
    result->described.chain = must(strdup(chain));
    result->described.header = (struct result_header){
        .header = {.has_frame = true,
                   .frame = number,
                   .has_time = true,
                   .time_ns = frame->time_ns ? frame->time_ns : now_ns,
                   .meta = frame->meta ? must(strdup(frame->meta)) : NULL,
                   .meta_unchecked = true},
        .received_ns = now_ns,
        .revision = revision,
    };
    return result;
}

/* NULL if there is no memory for a copy. */
static void *keep_value(struct chain_result *result, const struct frame_result *value,
                        struct pooled_buffer *buffer) {
    char *data = (char *)buffer->host.data + value->offset;
    if (value->bytes > ALWAYS_COPIED_BYTES && pooled_buffer_lend(buffer)) {
        result->buffer = buffer;
        return data;
    }
    result->copy = malloc(value->bytes ? value->bytes : 1);
    if (result->copy)
        memcpy(result->copy, data, value->bytes);
    pooled_buffer_release(buffer);
    return result->copy;
}

bool chain_result_fill(struct chain_result *result, const struct frame_result *value,
                       struct pooled_buffer *buffer, uint64_t seq, struct error *error) {
    const void *pixels = keep_value(result, value, buffer);
    if (!pixels)
        return FAIL(error, "there is no memory for a result of %s; release earlier results",
                    size_text(value->bytes).text);
    struct described_result *described = &result->described;
    described->result.pixels = pixels;
    described->header.header.geometry = value->geometry;
    described->header.annotations = value->annotations;
    described->header.seq = seq;
    described_result_fill(described);
    return true;
}

void chain_result_destroy(struct chain_result *result) {
    described_result_clear(&result->described);
    pooled_buffer_release(result->buffer);
    free(result->copy);
    free(result);
}
