#include "daemon/streams/stream.h"

#include <stdlib.h>

enum { SAMPLE_PERIOD_MS = 30, SAMPLE_BURST = 8 };

struct stream *stream_create(const struct name *name, struct stream_rule rule, size_t queue_bytes) {
    struct stream *stream = must(malloc(sizeof *stream));
    *stream = (struct stream){*name, rule, .quota.bound = queue_bytes};
    return stream;
}

void stream_destroy(struct stream *stream) {
    stream_rearrange(stream, NULL, 0);
    free(stream);
}

bool stream_is_idle(const struct stream *stream, uint64_t now_ns) {
    return !stream->frames.in_flight &&
           now_ns - stream->last_arrival_ns >= STREAM_IDLE_S * NS_PER_S;
}

/* Numbering */

void stream_skip(struct stream *stream, uint64_t numbers) {
    uint64_t step = stream_rule_step(&stream->rule),
             frames = step == FRAME_STEP_ANY ? 0 : numbers / step;
    stream->skipped += frames;
    stream->lost += frames;
}

/* A frame whose number is absent or unreadable takes the place of the producer's next frame.
 * Otherwise the next readable number would show a gap, and count this frame a second time. */
static uint64_t expected_number(const struct stream *stream) {
    uint64_t step = stream_rule_step(&stream->rule);
    return stream->next_number + (stream->numbered && step != FRAME_STEP_ANY ? step - 1 : 0);
}

/* A producer's restart shows in a number that goes backward, or in a new client that does not carry
 * on with the next number. */
static bool is_restart(const struct stream *stream, const struct frame *frame) {
    const struct header *header = &frame->header;
    if (!stream->frames.received)
        return false;
    if (header->has_frame && header->frame < stream->next_number)
        return true;
    return frame->sender->said_hello && frame->sender->number > stream->newest_sender &&
           !(header->has_frame && header->frame == expected_number(stream));
}

void stream_receive(struct stream *stream, struct frame *frame, uint64_t now_ns) {
    struct header *header = &frame->header;
    stream->restarts += is_restart(stream, frame);
    stream->newest_sender = MAX(stream->newest_sender, frame->sender->number);
    if (!header->has_frame)
        header->frame = expected_number(stream);
    frame->restarts = stream->restarts;
    if (stream->numbered && header->frame > stream->next_number)
        stream_skip(stream, header->frame - stream->next_number);
    stream_skip(stream, header->skipped);
    stream->numbered |= header->has_frame;
    header->has_frame = true;
    stream->next_number = header->frame + 1;
    stream->lost += frame->loss != LOSS_NONE;
    frame_counts_begin(&stream->frames);
    if (!frame->loss) {
        stream->geometry = header->geometry;
        stream->is_pinned = frame->lease;
    }
    if (frame->source != stream->sources[0]) {
        stream->interleaved += frame->source == stream->sources[1];
        stream->sources[1] = stream->sources[0];
        stream->sources[0] = frame->source;
    }
    stream->last_arrival_ns = now_ns;
}

uint64_t stream_last_number(const struct stream *stream) {
    return stream->next_number - 1;
}

bool stream_sample(struct stream *stream, uint64_t now_ms) {
    if (stream->sample_due_ms >= now_ms + SAMPLE_BURST * SAMPLE_PERIOD_MS)
        return false;
    stream->sample_due_ms = MAX(stream->sample_due_ms, now_ms) + SAMPLE_PERIOD_MS;
    return true;
}

size_t stream_sample_groups(struct stream *stream, uint64_t now_ms) {
    size_t limit = BATCH_MAX;
    for (size_t i = 0; i < OUTPUTS_MAX; i++) {
        struct stream_output *output = stream->outputs[i];
        uint64_t frames = output ? instance_frames_to_result(output->instance) : 0;
        if (frames == 1 && stream->oldest->sampled)
            limit = 1;
        if (!frames || output->group_sample_due_ms > now_ms)
            continue;
        limit = MIN(limit, MAX(frames - 1, 1));
        if (frames == 1) {
            stream->oldest->sampled = true;
            output->group_sample_due_ms = now_ms + SAMPLE_PERIOD_MS;
        }
    }
    return limit;
}

/* Outputs */

struct stream_output *stream_output_share(struct stream_output *output) {
    output->users++;
    return output;
}

void stream_output_release(struct stream_output *output) {
    if (!output || --output->users)
        return;
    instance_release(output->instance);
    free(output);
}

void stream_output_reset(struct stream_output *output) {
    if (!instance_state_bytes(output->instance))
        return;
    instance_release(output->instance);
    output->instance = NULL;
}

struct stream_output *stream_output(struct stream *stream, size_t index) {
    if (!stream->outputs[index])
        stream->outputs[index] = stream_output_share(must(calloc(1, sizeof(struct stream_output))));
    return stream->outputs[index];
}

struct topic_counts stream_counts(struct stream *stream, size_t index) {
    const struct stream_output *output = stream_output(stream, index);
    struct topic_counts counts = output->counts;
    counts.missing += stream->frames.in_flight ? output->omitted : stream->lost;
    return counts;
}

size_t stream_state_bytes(const struct stream *stream) {
    size_t bytes = 0;
    for (size_t i = 0; i < OUTPUTS_MAX; i++)
        if (stream->outputs[i])
            bytes += instance_state_bytes(stream->outputs[i]->instance);
    return bytes;
}

void stream_rearrange(struct stream *stream, const int *origins, size_t count) {
    struct stream_output *kept[OUTPUTS_MAX] = {0};
    for (size_t i = 0; i < count; i++)
        if (origins[i] >= 0)
            kept[i] = stream_output_share(stream_output(stream, (size_t)origins[i]));
    for (size_t i = 0; i < OUTPUTS_MAX; i++) {
        stream_output_release(stream->outputs[i]);
        stream->outputs[i] = kept[i];
    }
}

/* The queue */

bool stream_is_full(const struct stream *stream) {
    return quota_is_full(&stream->quota);
}

void stream_push(struct stream *stream, struct frame *frame) {
    frame->lost_before = stream->lost;
    stream->lost = 0;
    *(stream->oldest ? &stream->newest->next : &stream->oldest) = frame;
    stream->newest = frame;
    stream->waiting++;
    if (!stream->unadmitted)
        stream->unadmitted = frame;
}

void stream_count_unqueued(struct stream *stream) {
    stream->lost++;
}

struct frame *stream_admit(struct stream *stream) {
    struct frame *frame = stream->unadmitted;
    if (!frame || stream_is_full(stream))
        return NULL;
    quota_add(&stream->quota, frame->queue_bytes);
    stream->unadmitted = frame->next;
    return frame;
}

struct frame *stream_peek(const struct stream *stream) {
    return stream->oldest;
}

struct frame *stream_pop(struct stream *stream) {
    struct frame *frame = stream->oldest;
    stream->oldest = frame->next;
    stream->waiting--;
    quota_remove(&stream->quota, frame->queue_bytes);
    return frame;
}

struct frame *stream_discard(struct stream *stream) {
    struct frame *frame = stream_pop(stream);
    /* Results still on the device are older than this loss, so the next frame reports it. */
    *(stream->oldest ? &stream->oldest->lost_before : &stream->lost) += frame->lost_before + 1;
    return frame;
}
