#include "daemon/streams/stream_job.h"

#include <stdlib.h>

struct stream_job *stream_job_create(struct stream *stream, size_t outputs_max) {
    struct stream_job *job = must(malloc(sizeof *job + outputs_max * sizeof *job->outputs));
    job->stream = stream;
    return job;
}

void stream_job_destroy(struct stream_job *job) {
    job_clear(&job->job);
    for (size_t i = 0; i < job->job.output_count; i++)
        stream_output_release(job->topics[i].state);
    free(job);
}
