#include "daemon/streams/stream.h"

#include <stdlib.h>

#include "proto/base/words.h"

enum { SAMPLE_PERIOD_MS = 30, SAMPLE_BURST = 8 };

const char *const overflow_names[] = {"wait", "drop", NULL};

bool overflow_parse(const char *text, enum overflow *overflow, struct error *error) {
    int index = word_find(text, overflow_names, "policy", error);
    if (index >= 0)
        *overflow = (enum overflow)index;
    return index >= 0;
}

struct stream *stream_create(const struct name *name, struct stream_rule rule, size_t queue_bytes) {
    struct stream *stream = must(malloc(sizeof *stream));
    *stream =
        (struct stream){*name, rule, .results = byte_account_create(), .quota.bound = queue_bytes};
    return stream;
}

void stream_destroy(struct stream *stream) {
    byte_account_leave(stream->results);
    free(stream);
}

uint64_t stream_rule_step(const struct stream_rule *rule) {
    return rule->shared ? FRAME_STEP_ANY : rule->frame_step;
}

void stream_skip(struct stream *stream, uint64_t numbers) {
    uint64_t step = stream_rule_step(&stream->rule),
             frames = step == FRAME_STEP_ANY ? 0 : numbers / step;
    stream->skipped += frames;
    stream->lost += frames;
}

void stream_receive(struct stream *stream, struct frame *frame, uint64_t now_ns) {
    struct header *header = &frame->header;
    if (!header->has_frame)
        header->frame = stream->next_number;
    /* A number that goes backward is a producer's restart. */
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

void stream_rearrange(struct stream *stream, const int *origins, size_t count) {
    struct stream old = *stream;
    for (size_t i = 0; i < count; i++) {
        stream->topics[i] = origins[i] < 0 ? (struct topic_counts){0} : old.topics[origins[i]];
        stream->failing[i] = origins[i] >= 0 && old.failing[origins[i]];
    }
}

bool stream_sample(struct stream *stream, uint64_t now_ms) {
    if (stream->sample_due_ms >= now_ms + SAMPLE_BURST * SAMPLE_PERIOD_MS)
        return false;
    stream->sample_due_ms = MAX(stream->sample_due_ms, now_ms) + SAMPLE_PERIOD_MS;
    return true;
}

bool stream_is_idle(const struct stream *stream, uint64_t now_ns) {
    return !stream->frames.in_flight &&
           now_ns - stream->last_arrival_ns >= STREAM_IDLE_S * NS_PER_S;
}

bool stream_is_full(const struct stream *stream) {
    return quota_is_full(&stream->quota);
}

static void admit_held(struct stream *stream) {
    for (; stream->held && !stream_is_full(stream); stream->held = stream->held->next) {
        quota_add(&stream->quota, stream->held->frame->weight);
        frame_admit(stream->held->frame);
    }
}

struct topic_counts stream_counts(const struct stream *stream, size_t output) {
    struct topic_counts counts = stream->topics[output];
    counts.missing += stream->frames.in_flight ? 0 : stream->lost;
    return counts;
}

void stream_push(struct stream *stream, struct frame *frame) {
    struct task *task = must(malloc(sizeof *task));
    *task = (struct task){frame, stream->lost};
    stream->lost = 0;
    *(stream->oldest ? &stream->newest->next : &stream->oldest) = task;
    stream->newest = task;
    stream->waiting++;
    if (!stream->held)
        stream->held = task;
    admit_held(stream);
}

void stream_turn_away(struct stream *stream) {
    stream->lost++;
}

struct task *stream_peek(const struct stream *stream) {
    return stream->oldest;
}

struct task *stream_pop(struct stream *stream) {
    struct task *task = stream->oldest;
    stream->oldest = task->next;
    stream->waiting--;
    quota_remove(&stream->quota, task->frame->weight);
    admit_held(stream);
    return task;
}

struct frame *stream_discard(struct stream *stream) {
    struct task *task = stream_pop(stream);
    /* Results still on the device are older than this loss, so the next task carries the news. */
    *(stream->oldest ? &stream->oldest->lost_before : &stream->lost) += task->lost_before + 1;
    struct frame *frame = task->frame;
    free(task);
    return frame;
}
