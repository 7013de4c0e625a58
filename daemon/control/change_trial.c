/* Tries a prepared change against the live streams. */
#include "daemon/control/change.h"

/* The stream's state for the running output of this name, or NULL if the output is new. */
static const struct stream_output *state_before(const struct change *change, struct stream *stream,
                                                const struct name *name) {
    const struct outputs *old = &change_live(change)->outputs;
    const struct output *before = outputs_find(old, name, NULL);
    return before ? stream_output(stream, (size_t)(before - old->items)) : NULL;
}

/* Refuses the change only if it would break an output that works now. */
static void judge_output(struct change *change, struct stream *stream, const struct output *output,
                         const struct job_output *tried) {
    const struct stream_output *before = state_before(change, stream, &output->name);
    if (tried->state != OUTPUT_ERROR || (before && before->failing))
        return;
    if (tried->instance)
        change->ok = FAIL(&change->error, "a frame of %s would not fit with all its results: %s",
                          stream->name.text, tried->error.text);
    else if (!outputs_have_chain(&change_live(change)->outputs, output->chain))
        change->ok = FAIL(&change->error, "the output %s cannot take the frames of %s: %s",
                          output->name.text, stream->name.text, tried->error.text);
}

/* Runs the trial. A running output may be waiting for its own program, because the stream's format
 * is new. The change does not wait for that, but is tried again without that output. */
static bool try_job(const struct change *change, const struct stream *stream, struct job *job) {
    struct engine *engine = change->changes->path->engine;
    if (engine_try(engine, job, stream->is_pinned) != SUBMIT_LATER)
        return true;
    for (size_t i = 0; i < job->output_count; i++) {
        const struct job_output *output = &job->outputs[i];
        if (output->chain && output->state == OUTPUT_NOTHING &&
            !outputs_have_chain(&change_live(change)->outputs, output->chain))
            return false;
    }
    job_clear(job);
    for (size_t i = 0; i < job->output_count; i++) {
        struct job_output *output = &job->outputs[i];
        *output = (struct job_output){output->state == OUTPUT_NOTHING ? NULL : output->chain,
                                      output->kept};
    }
    return engine_try(engine, job, stream->is_pinned) != SUBMIT_LATER;
}

/* Tries the job that the stream's last frame would become after the change. False while programs
 * are being built. */
static bool try_stream(struct change *change, struct stream *stream, int64_t *state_bytes) {
    struct job_output tried[OUTPUTS_MAX] = {0};
    struct instance *instances[OUTPUTS_MAX] = {0};
    struct job job = {stream->geometry, tried, change->outputs.count,
                      .tried_state_bytes = state_bytes};
    bool is_affected = false;
    for (size_t i = 0; i < job.output_count; i++) {
        const struct output *output = &change->outputs.items[i];
        if (output->on_demand || !output_takes(output, &stream->name))
            continue;
        const struct stream_output *before = state_before(change, stream, &output->name);
        instances[i] = before && before->instance ? instance_share(before->instance) : NULL;
        tried[i] = (struct job_output){output->chain, &instances[i]};
        is_affected |= !outputs_have_chain(&change_live(change)->outputs, output->chain);
    }
    bool is_decided = !is_affected || try_job(change, stream, &job);
    for (size_t i = 0; i < job.output_count; i++) {
        if (is_decided && change->ok)
            judge_output(change, stream, &change->outputs.items[i], &tried[i]);
        instance_release(instances[i]);
    }
    job_clear(&job);
    return is_decided;
}

/* The state of the outputs that the change removes, or takes a stream away from. */
static int64_t freed_state_bytes(const struct change *change) {
    const struct stream_table *table = &change->changes->path->streams;
    const struct outputs *old = &change_live(change)->outputs;
    size_t bytes = 0;
    for (size_t i = 0; i < old->count; i++) {
        const struct output *after = outputs_find(&change->outputs, &old->items[i].name, NULL);
        for (size_t j = 0; j < table->count; j++)
            if (!after || !output_takes(after, &table->streams[j]->name))
                bytes += instance_state_bytes(stream_output(table->streams[j], i)->instance);
    }
    return (int64_t)bytes;
}

/* A trial takes time from the streams, so it is repeated only when a build has ended. */
bool change_try(struct change *change) {
    const struct stream_table *table = &change->changes->path->streams;
    uint64_t builds_ended = engine_usage(change->changes->path->engine).builds_ended;
    if (builds_ended < change->builds_awaited)
        return false;
    change->builds_awaited = builds_ended + 1;
    bool built = true;
    int64_t state_bytes = -freed_state_bytes(change);
    for (size_t i = 0; i < table->count && change->ok; i++) {
        struct stream *stream = table->streams[i];
        if (stream->geometry.width && !stream_is_idle(stream, uv_hrtime()))
            built &= try_stream(change, stream, &state_bytes);
    }
    return built || !change->ok;
}
