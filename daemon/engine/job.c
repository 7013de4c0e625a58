#include "daemon/engine/job.h"

void job_clear(struct job *job) {
    for (size_t i = 0; i < job->output_count; i++) {
        instance_release(job->outputs[i].instance);
        slot_release(job->outputs[i].slot);
    }
}

size_t job_results_bytes(const struct job *job) {
    size_t bytes = 0;
    for (size_t i = 0; i < job->output_count; i++)
        if (job->outputs[i].state == OUTPUT_VALUE)
            bytes += instance_bytes(job->outputs[i].instance, 1);
    return bytes;
}

static void fail_output(struct job_output *output, const struct error *error) {
    slot_release(output->slot);
    output->slot = NULL;
    output->state = OUTPUT_ERROR;
    output->error = *error;
}

void job_fail(struct job *job, const struct error *error) {
    for (size_t i = 0; i < job->output_count; i++)
        if (job->outputs[i].state == OUTPUT_VALUE)
            fail_output(&job->outputs[i], error);
}

void job_reset_state(const struct job *job) {
    for (size_t i = 0; i < job->output_count; i++)
        if (job->outputs[i].instance)
            instance_reset(job->outputs[i].instance);
}

bool job_drop_optional_outputs(struct job *job, const struct error *error) {
    bool dropped = false, left = false;
    for (size_t i = 0; i < job->output_count; i++) {
        struct job_output *output = &job->outputs[i];
        if (output->state == OUTPUT_VALUE && output->is_optional) {
            fail_output(output, error);
            dropped = true;
        }
        left |= output->state == OUTPUT_VALUE;
    }
    return dropped && left;
}
