#include "daemon/streams/delivery.h"

#include <string.h>

#include "daemon/streams/accounting.h"

void delivery_report_raw_failure(struct frame_path *path, struct stream *stream, size_t frames,
                                 const struct error *cause) {
    struct topic topic = {stream->name, {RAW_OUTPUT}};
    struct error reason;
    error_set(&reason, "cannot make " RAW_OUTPUT " of a frame of %s: %s", stream->name.text,
              cause->text);
    stream->raw_failed += frames;
    log_limited(&path->statistics.raw_limit, LOG_WARNING, reason.text);
    network_report_failure(path->network, &topic, &reason);
    path->raw_reader.on_failure(path->raw_reader.context, &stream->name, &reason);
}

static void release_slot(void *slot) {
    slot_release(slot);
}

static void retire_slot(void *slot) {
    slot_retire(slot);
}

/* Of frame `index` of the job. NULL if an average absorbed the frame. */
static struct result *make_result(const struct frame_path *path, const struct stream_job *job,
                                  size_t output, size_t index) {
    const struct job_output *made = &job->outputs[output];
    const struct job_topic *topic = &job->topics[output];
    const struct frame *frame = job->frames[index];
    struct frame_result value = instance_run_result(&made->run, index, frame->header.frame);
    if (!value.has_value)
        return NULL;
    struct frame_selection with_values = instance_run_selection(&made->run);
    struct result_header header = {
        .header = frame->header,
        .annotations = value.annotations,
        .output = topic->name,
        .instance = path->settings->instance,
        .received_ns = frame->received_ns,
        .seq = topic->state->counts.seq++,
        .missing = topic->state->counts.missing,
        .revision = topic->revision,
    };
    header.header.geometry = value.geometry;
    if (!header.header.has_time)
        header.header.time_ns = header.received_ns;
    header.header.has_time = true;

    struct slot *slot = slot_share(made->slot);
    pinned_memory_hold(engine_pinned_memory(path->engine), slot);
    struct pixels pixels = {.data = (char *)slot_data(slot) + value.offset,
                            .bytes = slot_bytes(slot) / with_values.count,
                            .region = slot_region(slot),
                            .offset = slot_offset(slot) + value.offset,
                            .owner = slot,
                            .owner_bytes = slot_bytes(slot),
                            .release = release_slot,
                            .retire = retire_slot};
    const char *chain = chain_text(program_chain(instance_program(made->instance)));
    struct result *result = result_create(&header, chain, &pixels);
    result->sampled = job->sampled && index + 1 == job->job.count;
    return result;
}

static void keep_row(struct newest_row *row, const struct result *result, uint64_t now_ns) {
    const struct result_header *header = &result->header;
    bool is_row = is_table(&header->annotations) && header->header.geometry.height == 1;
    row->made_ns = is_row ? now_ns : 0;
    if (!is_row)
        return;
    row->geometry = header->header.geometry;
    memcpy(row->columns, header->annotations.columns, sizeof row->columns);
    memcpy(row->cells, result->pixels.data, geometry_bytes(&row->geometry));
}

static void send_result(struct frame_path *path, bool is_raw, struct result *result) {
    network_deliver(path->network, result);
    if (is_raw)
        path->raw_reader.on_result(path->raw_reader.context, result);
    else
        network_publish(path->network, result);
    result_unref(result);
}

/* A frame is rejected if an output failed. `raw` counts only where it is the stream's one output.
 */
static void finish_frame(struct frame_path *path, const struct stream_job *job, size_t index) {
    size_t failed = SIZE_MAX;
    for (size_t i = 0; i < job->job.output_count; i++) {
        const struct job_output *output = &job->outputs[i];
        struct stream_output *state = job->topics[i].state;
        state->counts.missing += job->frames[index]->lost_before + (output->state != OUTPUT_VALUE);
        state->omitted -= output->state == OUTPUT_NOTHING;
        state->failing = output->state == OUTPUT_ERROR;
        struct result *result =
            output->state == OUTPUT_VALUE ? make_result(path, job, i, index) : NULL;
        if (result)
            keep_row(&state->newest_row, result, job->started_ns);
        if (result)
            send_result(path, output->is_optional, result);
        else if (state->failing && (!output->is_optional || job->job.output_count == 1))
            failed = i;
    }
    if (failed == SIZE_MAX) {
        accounting_end_frame(path, job->stream, job->frames[index], LOSS_NONE, NULL);
        return;
    }
    struct error failure = stream_job_failure(job, failed);
    accounting_end_frame(path, job->stream, job->frames[index], LOSS_CHAIN_FAILED, &failure);
}

void delivery_finish_job(struct job *done) {
    struct frame_path *path = done->context;
    struct stream_job *job = (struct stream_job *)done;
    job->stream->recent_job_ns = uv_hrtime() - job->started_ns;
    for (size_t i = 0; i < done->output_count; i++)
        if (job->outputs[i].is_optional && job->outputs[i].state == OUTPUT_ERROR)
            delivery_report_raw_failure(path, job->stream, done->count, &job->outputs[i].error);
    for (size_t i = 0; i < done->count; i++)
        finish_frame(path, job, i);
    stream_job_destroy(job);
}
