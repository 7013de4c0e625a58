#include "daemon/engine/job.h"

#include "daemon/engine/pool.h"

struct frame_result job_result(const struct job_output *output, size_t frame) {
    return instance_result(output->instance, &output->slot->host, frame);
}

void job_clear(struct job *job) {
    for (size_t i = 0; i < job->output_count; i++) {
        instance_release(job->outputs[i].instance);
        slot_release(job->outputs[i].slot);
    }
}
