#include "daemon/engine/job.h"

void job_clear(struct job *job) {
    for (size_t i = 0; i < job->output_count; i++) {
        instance_release(job->outputs[i].instance);
        slot_release(job->outputs[i].slot);
    }
}
