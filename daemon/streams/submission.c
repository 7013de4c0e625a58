#include "daemon/streams/submission.h"

#include "daemon/net/decompression.h"
#include "daemon/streams/accounting.h"
#include "daemon/streams/delivery.h"
#include "daemon/streams/reception.h"
#include "proto/wire/channel.h"

/* Whether a running stream's other frames would have to wait while the program of `raw` is built.
 */
static bool raw_would_delay(const struct frame_path *path, struct stream *stream,
                            struct job_output raw) {
    const struct frame *frame = stream_peek(stream);
    struct job trial = {frame->header.geometry, &raw, 1};
    enum submission submission = engine_try(path->engine, &trial, frame->lease);
    job_clear(&trial);
    return submission == SUBMIT_LATER && stream->waiting > 1 && stream->recent_job_ns;
}

static bool wants_raw(const struct frame_path *path, struct stream *stream,
                      const struct output *raw, const struct job_output *output) {
    struct topic topic = {stream->name, raw->name};
    enum demand demand = network_demand(path->network, &topic, stream_peek(stream)->sampled);
    return demand == DEMAND_REQUIRED ||
           path->raw_reader.wants(path->raw_reader.context, &stream->name) ||
           (demand == DEMAND_OPTIONAL && !raw_would_delay(path, stream, *output));
}

/* Records the outputs as they are now, so that a later change does not affect this job. */
static void add_outputs(const struct frame_path *path, struct stream_job *job) {
    const struct outputs *outputs = &path->settings->live.outputs;
    for (size_t i = 0; i < outputs->count; i++) {
        const struct output *output = &outputs->items[i];
        if (!output_takes(output, &job->stream->name))
            continue;
        struct stream_output *state = stream_output_share(stream_output(job->stream, i));
        if (state->restarts != stream_peek(job->stream)->restarts)
            stream_output_reset(state);
        state->restarts = stream_peek(job->stream)->restarts;
        size_t index = job->job.output_count++;
        struct job_output *made = &job->outputs[index];
        *made = (struct job_output){output->chain, &state->instance, output->on_demand};
        if (output->on_demand && !wants_raw(path, job->stream, output, made))
            made->chain = NULL;
        job->topics[index] = (struct job_topic){state, output->name, output->revision};
    }
}

static void offer_frames(struct job *job, const struct frame *frame, size_t limit) {
    for (uint64_t restarts = frame->restarts;
         frame && frame->restarts == restarts && job->count < limit; frame = frame->next) {
        if (frame_is_compressed(frame) || decompression_failure(frame) ||
            !geometry_equal(&frame->header.geometry, &job->geometry))
            return;
        job->frames[job->count++] = (struct job_frame){
            frame->payload.bytes.data,
            frame->lease ? pinned_memory_leased_slot(frame->lease, frame->slot) : NULL};
    }
}

static void lose_oldest(struct frame_path *path, struct stream *stream, enum loss loss,
                        const struct error *reason) {
    accounting_end_frame(path, stream, stream_discard(stream), loss, reason);
    reception_grant_credit(stream);
}

static void refuse(struct frame_path *path, const struct stream_job *job) {
    static const struct error no_output = {
        "no output takes its stream; name it in an [output] section"};
    struct error reason = {""};
    for (size_t i = 0; i < job->job.output_count; i++) {
        const struct job_output *output = &job->outputs[i];
        if (output->state != OUTPUT_ERROR)
            continue;
        job->topics[i].state->failing = true;
        if (!*reason.text)
            reason = stream_job_failure(job, i);
        if (output->is_optional)
            delivery_report_raw_failure(path, job->stream, 1, &output->error);
    }
    lose_oldest(path, job->stream, *reason.text ? LOSS_CHAIN_FAILED : LOSS_NO_OUTPUT,
                *reason.text ? &reason : &no_output);
}

/* Waking a subscriber takes about as long as a job on a GPU, so the two are made to overlap. */
static void announce_results(struct frame_path *path, const struct stream_job *job) {
    if (!job->job.is_polled_alone || job->stream->recent_job_ns >= CHANNEL_NOTICE_NS)
        return;
    for (size_t i = 0; i < job->job.output_count; i++)
        if (job->outputs[i].run.instance && instance_run_selection(&job->outputs[i].run).count)
            network_announce(path->network,
                             &(struct topic){job->stream->name, job->topics[i].name});
}

static void take_frames(struct frame_path *path, struct stream_job *job) {
    announce_results(path, job);
    job->started_ns = uv_hrtime();
    for (size_t i = 0; i < job->job.count; i++) {
        job->frames[i] = stream_pop(job->stream);
        reception_grant_credit(job->stream);
    }
    for (size_t i = 0; i < job->job.output_count; i++) {
        if (job->outputs[i].state != OUTPUT_NOTHING)
            continue;
        job->topics[i].state->omitted += job->job.count;
        network_count_omitted(
            path->network, &(struct topic){job->stream->name, job->topics[i].name}, job->job.count);
    }
}

/* Submits the oldest frame, with those behind it that can share its job. */
static enum submission submit(struct frame_path *path, struct stream *stream) {
    struct frame *oldest = stream_peek(stream);
    oldest->sampled = oldest->sampled || stream_sample(stream, uv_now(path->loop));
    size_t limit = stream_sample_groups(stream, uv_now(path->loop));
    struct stream_job *job = stream_job_create(stream, path->settings->live.outputs.count);
    job->job = (struct job){oldest->header.geometry, job->outputs, .on_done = delivery_finish_job,
                            .context = path, .stream = stream};
    job->sampled = oldest->sampled;
    add_outputs(path, job);
    offer_frames(&job->job, oldest, limit);
    enum submission submission = engine_submit(path->engine, &job->job);
    if (submission == SUBMIT_REFUSED)
        refuse(path, job);
    if (submission == SUBMIT_STARTED)
        take_frames(path, job);
    else
        stream_job_destroy(job);
    return submission;
}

/* Whether the stream's oldest frame has left its queue. */
static bool start_oldest(struct frame_path *path, struct stream *stream) {
    const struct frame *frame = stream_peek(stream);
    if (!frame || frame_is_compressed(frame) ||
        network_blocks_stream(path->network, &stream->name,
                              stream->rule.overflow == OVERFLOW_DROP) ||
        path->raw_reader.is_full(path->raw_reader.context, &stream->name))
        return false;
    if (!decompression_failure(frame))
        return submit(path, stream) != SUBMIT_LATER;
    struct error reason = *decompression_failure(frame); /* the original is freed with the frame */
    lose_oldest(path, stream, LOSS_MALFORMED, &reason);
    return true;
}

void submission_start_jobs(struct frame_path *path) {
    const struct stream_table *table = &path->streams;
    for (size_t unmoved = 0; unmoved < table->count && engine_has_capacity(path->engine);) {
        path->turn = (path->turn + 1) % table->count;
        unmoved = start_oldest(path, table->streams[path->turn]) ? 0 : unmoved + 1;
    }
}
