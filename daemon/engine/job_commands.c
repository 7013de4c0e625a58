#include "daemon/engine/job_commands.h"

#include "daemon/engine/pool.h"

size_t job_input_bytes(const struct job_input *input, const struct job *job, size_t count) {
    return (count - 1) * input->pitch + geometry_bytes(&job->geometry);
}

static void release_event(cl_event *event) {
    if (*event)
        clReleaseEvent(*event);
    *event = NULL;
}

static void release_events(struct job_commands *commands) {
    release_event(&commands->done);
    release_event(&commands->upload);
    pass_timer_take(&commands->kernels);
}

static cl_mem upload(struct job_commands *commands, struct device_queue *queue, bool profiles) {
    const struct job *job = commands->job;
    const struct job_input *input = &commands->input;
    struct host_buffer frames = (input->slot ? input->slot : job->frames->source)->host;
    if (!input->slot && job->count > 1) /* the frames span several of the producer's slots */
        frames = (struct host_buffer){frames.data, input->capacity * input->pitch};
    return device_queue_upload(queue, &frames, job_input_bytes(input, job, job->count),
                               profiles ? &commands->upload : NULL, &commands->error);
}

static bool enqueue_output(struct job_commands *commands, struct device_queue *queue,
                           const struct batch *batch, struct job_output *output) {
    bool timed = commands->upload && !commands->done;
    commands->kernels.last = program_plan(instance_program(output->instance))->count - 1;
    release_event(&commands->done); /* the queue runs in order, so the last event is enough */
    output->run =
        (struct instance_run){output->instance, &output->slot->host, commands->job->count};
    return instance_run_enqueue(&output->run, queue, batch, timed ? &commands->kernels : NULL,
                                &commands->done, &commands->error);
}

/* Returns the first output that could not be enqueued, the first of all if the job itself could
 * not, or NULL. */
static const struct job_output *enqueue(struct job_commands *commands, struct device_queue *queue,
                                        bool profiles) {
    const struct job *job = commands->job;
    struct batch batch = {upload(commands, queue, profiles), commands->input.pitch};
    for (size_t i = 0; batch.frames && i < job->output_count; i++)
        if (job->outputs[i].state == OUTPUT_VALUE &&
            !enqueue_output(commands, queue, &batch, &job->outputs[i]))
            return &job->outputs[i];
    return batch.frames && opencl_check(clFlush(queue->commands), "start a frame", &commands->error)
               ? NULL
               : job->outputs;
}

/* Nothing is enqueued twice, or a stage with state would count a frame twice. Optional outputs come
 * last, so if one of those fails, the others are complete once the queue has run empty. */
void job_commands_enqueue(struct job_commands *commands, struct device_queue *queue,
                          bool profiles) {
    commands->queue = queue->commands;
    if (!(commands->refused = enqueue(commands, queue, profiles)))
        return;
    device_queue_shrink(queue); /* the zeroed buffers may not have been zeroed again */
    release_events(commands);
    if (!commands->refused->is_optional)
        job_reset_state(commands->job);
}

bool job_commands_are_complete(const struct job_commands *commands) {
    cl_int state = CL_QUEUED;
    if (commands->done)
        clGetEventInfo(commands->done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state,
                       NULL);
    return state == CL_COMPLETE;
}

cl_int job_commands_wait(const struct job_commands *commands) {
    return commands->done ? clWaitForEvents(1, &commands->done) : clFinish(commands->queue);
}

/* Whether the output has a value, and was enqueued. */
static bool has_run(const struct job_commands *commands, const struct job_output *output) {
    const struct job_output *refused = commands->refused;
    return output->state == OUTPUT_VALUE &&
           (!refused || (refused->is_optional && output < refused));
}

void job_commands_finish(struct job_commands *commands) {
    const struct job *job = commands->job;
    commands->is_finished = true;
    for (size_t i = 0; i < job->output_count && commands->is_finished; i++)
        commands->is_finished = !has_run(commands, &job->outputs[i]) ||
                                instance_run_finish(&job->outputs[i].run, &commands->error);
}

bool job_commands_finish_if_quick(struct job_commands *commands) {
    const struct job *job = commands->job;
    for (size_t i = 0; i < job->output_count; i++)
        if (has_run(commands, &job->outputs[i]) &&
            !instance_run_finishes_quickly(&job->outputs[i].run))
            return false;
    job_commands_finish(commands);
    return true;
}

void job_commands_end(struct job_commands *commands) {
    struct job *job = commands->job;
    const struct job_output *refused = commands->refused;
    if (commands->upload)
        job->timeline = (struct timeline){span_of(commands->upload, commands->upload),
                                          pass_timer_take(&commands->kernels),
                                          span_of(commands->done, commands->done)};
    if (!commands->is_finished)
        job_reset_state(job);
    if (!commands->is_finished || (refused && !refused->is_optional))
        job_fail(job, &commands->error);
    else if (refused)
        job_drop_optional_outputs(job, &commands->error);
    release_events(commands);
    slot_release(commands->input.slot);
}
