/* A job, with what delivery needs to know about its frames and outputs. */
#pragma once

#include "daemon/engine/job.h"
#include "daemon/streams/stream.h"

/* An output as it was when the job was submitted. */
struct job_topic {
    struct stream_output *state; /* a reference */
    struct name name;
    uint64_t revision;
};

struct stream_job {
    struct job job; /* first, so that the engine's pointer to it is a pointer to all this */
    struct stream *stream;
    uint64_t started_ns;
    bool sampled; /* its last frame is for viewers */
    struct frame *frames[BATCH_MAX];
    struct job_topic topics[OUTPUTS_MAX];
    struct job_output outputs[];
};

/* The caller fills in all but the stream. */
struct stream_job *stream_job_create(struct stream *stream, size_t outputs_max);

/* Why output `index` failed. Where that is ambiguous, the text ends with the output's name. */
struct error stream_job_failure(const struct stream_job *job, size_t index);

/* The frames are not ended. */
void stream_job_destroy(struct stream_job *job);
