/* One source of frames: its numbering, the queue in which its frames wait for the device, and what
 * its subscribers must be told of the frames that were lost. */
#pragma once

#include "daemon/net/quota.h"
#include "daemon/net/result.h"
#include "daemon/settings/output.h"
#include "daemon/streams/statistics.h"

enum { STREAMS_MAX = 64, STREAM_IDLE_S = 10 };

enum overflow { OVERFLOW_WAIT, OVERFLOW_DROP };

/* Indexed by enum overflow, then NULL. */
extern const char *const overflow_names[];

bool overflow_parse(const char *text, enum overflow *overflow, struct error *error);

struct stream_rule {
    enum overflow overflow;
    bool shared;         /* with other daemons, whose frames are gaps in the numbering */
    uint64_t frame_step; /* by which the producer's numbers rise, or FRAME_STEP_ANY */
};

/* The step by which gaps are counted: FRAME_STEP_ANY for a shared stream too. */
uint64_t stream_rule_step(const struct stream_rule *rule);

/* A frame that was accepted, from its stream's queue until its job has ended. */
struct task {
    struct frame *frame;
    uint64_t lost_before; /* frames of the stream since the task before it */
    bool sampled;
    struct task *next;
};

struct stream {
    struct name name;
    struct stream_rule rule;
    struct frame_counts frames;
    uint64_t skipped; /* in the producer's numbering */
    uint64_t last_arrival_ns;
    size_t waiting;
    struct byte_account *results;            /* that are still held */
    size_t without_raw;                      /* frames on the device that will give no raw result */
    struct topic_counts topics[OUTPUTS_MAX]; /* by output */
    bool failing[OUTPUTS_MAX];               /* on the last frame */
    struct geometry geometry;                /* of the last good frame; zeros before that */
    bool is_pinned;       /* that frame came in shared memory, and so needed no slot */
    uint64_t raw_failed;  /* frames whose raw result was wanted and could not be made */
    uint64_t interleaved; /* how often a producer came back after another had sent */

    /* The rest is this module's. */
    uint64_t sources[2]; /* the last, and the one before it */
    uint64_t next_number, sample_due_ms;
    bool numbered; /* by its producer */
    uint64_t lost; /* since the newest task */
    struct quota quota;
    struct task *oldest, *newest;
    struct task *held; /* this one and those after it have no room yet, so their senders wait */
};

struct stream *stream_create(const struct name *name, struct stream_rule rule, size_t queue_bytes);

/* Once its frames have ended. */
void stream_destroy(struct stream *stream);

/* Books a frame, good or bad, and numbers it if its producer did not. */
void stream_receive(struct stream *stream, struct frame *frame, uint64_t now_ns);

/* Counts as lost the frames that would have had so many further frame numbers. */
void stream_skip(struct stream *stream, uint64_t numbers);

/* What an output's next result will say, as far as is known. */
struct topic_counts stream_counts(const struct stream *stream, size_t output);

/* After the outputs have changed. `origins` has each one's earlier index, or -1. */
void stream_rearrange(struct stream *stream, const int *origins, size_t count);

/* Whether the next frame is to be one of those that viewers get. Making `raw` of every frame would
 * halve the rate of a stream that fills the link. */
bool stream_sample(struct stream *stream, uint64_t now_ms);

/* Whether it has had no frame for STREAM_IDLE_S. */
bool stream_is_idle(const struct stream *stream, uint64_t now_ns);

/* Whether a further frame would find no room. */
bool stream_is_full(const struct stream *stream);

/* Queues a frame without a loss, as a task. In a full queue it is
 * held: its sender is not told to go on until there is room. */
void stream_push(struct stream *stream, struct frame *frame);

/* Counts such a frame as lost instead. */
void stream_turn_away(struct stream *stream);

/* The oldest waiting task, or NULL. It stays in the queue. */
struct task *stream_peek(const struct stream *stream);

/* Takes that task out, as it has started. The caller frees it. */
struct task *stream_pop(struct stream *stream);

/* Takes it out as a loss, and returns its frame. */
struct frame *stream_discard(struct stream *stream);
