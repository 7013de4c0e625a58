/* A stream: its numbering, the queue in which its frames wait for the device, and its state for
 * each output. This module only keeps records; it calls neither the network nor the engine. Only
 * the loop's thread may call. */
#pragma once

#include "daemon/net/frame.h"
#include "daemon/net/quota.h"
#include "daemon/settings/output.h"
#include "daemon/settings/stream_rule.h"
#include "kernels/runtime/instance.h"
#include "proto/value/table.h"

enum { STREAM_IDLE_S = 10 };

/* A copy of an output's newest result, if that is a table of one row. */
struct newest_row {
    uint64_t made_ns; /* 0 if there is none */
    struct geometry geometry;
    char columns[COLUMNS_TEXT_SIZE];
    double cells[TABLE_COLUMNS_MAX]; /* as the table stores them, so they may be floats */
};

/* One output of one stream. The stream and the jobs under way share it, so an output can be removed
 * while its last jobs finish. */
struct stream_output {
    size_t users;
    struct instance *instance; /* of the last job, or NULL */
    struct topic_counts counts;
    uint64_t omitted;             /* frames on the device that are known to give it no result */
    uint64_t restarts;            /* of the producer, when its last job was submitted */
    uint64_t group_sample_due_ms; /* see stream_sample_groups */
    bool failing;                 /* on the last frame */
    struct newest_row newest_row;
};

struct stream_output *stream_output_share(struct stream_output *output);
void stream_output_release(struct stream_output *output);

/* Frees what the chain remembers of earlier frames, so that the next job starts again. */
void stream_output_reset(struct stream_output *output);

struct stream {
    struct name name;
    struct stream_rule rule;
    struct frame_counts frames;
    uint64_t skipped; /* in the producer's numbering */
    uint64_t last_arrival_ns;
    uint64_t recent_job_ns; /* the time that its last job took */
    size_t waiting;
    struct geometry geometry; /* of the last good frame; zeros before that */
    bool is_pinned;           /* that frame came in shared memory, and so needed no slot */
    uint64_t raw_failed;      /* frames whose raw result was wanted and could not be made */
    uint64_t interleaved;     /* how often a producer came back after another had sent */
    uint64_t restarts;        /* of its producer */

    /* The rest is this module's. */
    struct stream_output *outputs[OUTPUTS_MAX];
    uint64_t sources[2]; /* the last, and the one before it */
    uint64_t newest_sender, next_number, sample_due_ms;
    bool numbered; /* by its producer */
    uint64_t lost; /* since the newest frame in the queue */
    struct quota quota;
    struct frame *oldest, *newest;
    struct frame *unadmitted; /* this one and those after it exceed the quota */
};

/* `queue_bytes` is the quota of its queue. Destroy it once all of its frames have ended. */
struct stream *stream_create(const struct name *name, struct stream_rule rule, size_t queue_bytes);
void stream_destroy(struct stream *stream);

/* Whether it has had no frame for STREAM_IDLE_S. */
bool stream_is_idle(const struct stream *stream, uint64_t now_ns);

/* Numbering */

/* Counts a frame, good or bad, and numbers it if its producer did not. */
void stream_receive(struct stream *stream, struct frame *frame, uint64_t now_ns);

/* The number of the frame that arrived last. */
uint64_t stream_last_number(const struct stream *stream);

/* Counts as lost the frames that would have had so many further frame numbers. */
void stream_skip(struct stream *stream, uint64_t numbers);

/* Whether the next frame is to be one of those that viewers get. Making `raw` of every frame would
 * halve the rate of a stream that fills the link. */
bool stream_sample(struct stream *stream, uint64_t now_ms);

/* The frames that end a group of an average are sampled too, at the same rate for each output, or
 * viewers would seldom see its results. Returns how many frames the next job may take. If the
 * oldest frame is such a one, it is marked as sampled and goes alone. */
size_t stream_sample_groups(struct stream *stream, uint64_t now_ms);

/* Outputs, by their index in the live settings */

struct stream_output *stream_output(struct stream *stream, size_t index);

/* What an output's next result will say, as far as is known. */
struct topic_counts stream_counts(struct stream *stream, size_t index);

/* The device memory that its outputs use to remember earlier frames. */
size_t stream_state_bytes(const struct stream *stream);

/* After the outputs have changed. `origins` has each one's earlier index, or -1. */
void stream_rearrange(struct stream *stream, const int *origins, size_t count);

/* The queue */

/* Whether a further frame would exceed the quota. */
bool stream_is_full(const struct stream *stream);

/* Queues a frame, even if the queue is full. */
void stream_push(struct stream *stream, struct frame *frame);

/* Counts the loss of a frame that was received, but is not queued. */
void stream_count_unqueued(struct stream *stream);

/* The next frame that has come within the quota, or NULL. Call it until it is NULL after each
 * change of the queue, and tell each frame's sender that it may send another. */
struct frame *stream_admit(struct stream *stream);

/* The oldest waiting frame, or NULL. It stays in the queue. */
struct frame *stream_peek(const struct stream *stream);

/* These take that frame out: the first because its job has started, the second as a loss. */
struct frame *stream_pop(struct stream *stream);
struct frame *stream_discard(struct stream *stream);
