#include "daemon/streams/stream_job.h"

#include <stdlib.h>

struct stream_job *stream_job_create(struct stream *stream, size_t outputs_max) {
    struct stream_job *job = must(malloc(sizeof *job + outputs_max * sizeof *job->outputs));
    job->stream = stream;
    return job;
}

struct error stream_job_failure(const struct stream_job *job, size_t index) {
    struct error failure = job->outputs[index].error;
    if (job->job.output_count > 1 && !job->outputs[1].is_optional)
        error_set(&failure, "%s (output %s)", failure.text, job->topics[index].name.text);
    return failure;
}

void stream_job_destroy(struct stream_job *job) {
    job_clear(&job->job);
    for (size_t i = 0; i < job->job.output_count; i++)
        stream_output_release(job->topics[i].state);
    free(job);
}
