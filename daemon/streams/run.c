#include "daemon/streams/run.h"

#include <stdlib.h>

#include "daemon/net/unpacking.h"

struct run {
    struct job job; /* first, so that a job leads to its run */
    struct stream *stream;
    bool sampled;                 /* then its last frame is for viewers */
    bool has_raw;                 /* as its last output, when it started */
    const struct job_output *raw; /* if it was wanted, even where the engine has left it out */
    struct task *tasks[BATCH_MAX];
    struct job_output outputs[];
};

/* Tells everyone who waits for the raw result of so many frames why there is none. */
static void report_raw_failure(const struct run_context *with, struct stream *stream, size_t frames,
                               const struct error *cause) {
    struct topic topic = {stream->name, {RAW_OUTPUT}};
    struct error reason;
    error_set(&reason, "cannot make " RAW_OUTPUT " of a frame of %s: %s", stream->name.text,
              cause->text);
    stream->raw_failed += frames;
    log_limited(&with->statistics->raw_limit, LOG_WARNING, reason.text);
    network_report_failure(with->network, &topic, &reason);
    control_refuse_calibrations(with->control, &stream->name, &reason);
}

/* To the device */

/* A viewer must cost no frame: so raw is left out if it would fail, or keep a queue waiting.
 * Only in the first case is `failure` filled in. */
static bool wants_raw(const struct run_context *with, const struct run *run,
                      const struct output *raw, struct error *failure) {
    struct topic topic = {run->stream->name, raw->name};
    if (network_has_subscriber(with->network, &topic, false) ||
        control_is_calibrating(with->control, &topic.stream))
        return true;
    if (!run->sampled || !network_has_subscriber(with->network, &topic, true))
        return false;
    struct job_output tried = {raw->chain};
    enum submission submission =
        engine_try(with->engine, &(struct job){run->job.geometry, &tried, 1},
                   stream_peek(run->stream)->frame->lease);
    if (submission == SUBMIT_REFUSED)
        *failure = tried.error;
    return submission == SUBMIT_STARTED ||
           (submission == SUBMIT_LATER && run->stream->waiting == 1);
}

static bool has_raw(const struct run_context *with, const struct job *job) {
    const struct outputs *outputs = &with->settings->live.outputs;
    return job->outputs[job->output_count - 1].chain == outputs->items[outputs->count - 1].chain;
}

static void choose_outputs(const struct run_context *with, struct run *run,
                           struct error *raw_failure) {
    const struct outputs *outputs = &with->settings->live.outputs;
    for (size_t i = 0; i < outputs->count; i++) {
        const struct output *output = &outputs->items[i];
        if (output->on_demand ? wants_raw(with, run, output, raw_failure)
                              : output_takes(output, &run->stream->name))
            run->outputs[run->job.output_count++].chain = output->chain;
    }
    if (run->job.output_count && has_raw(with, &run->job))
        run->raw = &run->outputs[run->job.output_count - 1];
    run->job.has_spare = run->job.output_count > 1 && run->raw;
}

static void offer_frames(struct job *job, const struct task *task) {
    for (; task && job->count < BATCH_MAX; task = task->next) {
        const struct frame *frame = task->frame;
        if (frame_is_packed(frame) || unpacking_failure(frame) ||
            !geometry_equal(&frame->header.geometry, &job->geometry))
            return;
        job->frames[job->count++] = (struct job_frame){
            frame->payload.bytes.data,
            frame->lease ? pinned_memory_leased_slot(frame->lease, frame->slot) : NULL};
    }
}

enum submission run_start(const struct run_context *with, struct stream *stream, uint64_t now_ms,
                          enum loss *loss, struct error *reason) {
    struct task *oldest = stream_peek(stream);
    struct run *run =
        must(malloc(sizeof *run + with->settings->live.outputs.count * sizeof *run->outputs));
    struct job *job = &run->job;
    *run = (struct run){{oldest->frame->header.geometry, run->outputs}, stream};
    oldest->sampled = oldest->sampled || stream_sample(stream, now_ms);
    run->sampled = oldest->sampled;
    struct error raw_failure;
    *raw_failure.text = '\0';
    choose_outputs(with, run, &raw_failure);
    offer_frames(job, oldest);
    enum submission submission =
        job->output_count ? engine_submit(with->engine, job) : SUBMIT_REFUSED;
    if (submission != SUBMIT_LATER && *raw_failure.text)
        report_raw_failure(with, stream, 1, &raw_failure);
    if (submission == SUBMIT_REFUSED) {
        if (run->raw)
            report_raw_failure(with, stream, 1, &run->raw->error);
        *loss = job->output_count ? LOSS_CHAIN_FAILED : LOSS_NO_OUTPUT;
        *reason =
            job->output_count
                ? job->outputs->error
                : (struct error){"no output takes its stream; name it in an [output] section"};
    }
    if (submission != SUBMIT_STARTED) {
        free(run);
        return submission;
    }
    run->has_raw = has_raw(with, job);
    stream->without_raw += run->has_raw ? 0 : job->count;
    for (size_t i = 0; i < job->count; i++)
        run->tasks[i] = stream_pop(stream);
    return submission;
}

/* From the device */

static void give_back(void *slot) {
    slot_release(slot);
}

static void forfeit(void *slot) {
    slot_forfeit(slot);
}

static struct result *make_result(const struct run_context *with, const struct run *run,
                                  size_t index, const struct output *output,
                                  const struct job_output *made, struct topic_counts *counts) {
    const struct task *task = run->tasks[index];
    struct result_header header = {
        .header = task->frame->header,
        .annotations = job_annotations(made, index),
        .output = output->name,
        .instance = with->settings->instance,
        .received_ns = task->frame->received_ns,
        .seq = counts->seq++,
        .missing = counts->missing,
        .revision = output->revision,
    };
    header.header.geometry = made->geometry;
    if (!header.header.has_time)
        header.header.time_ns = header.received_ns;
    header.header.has_time = true;

    struct slot *slot = slot_share(made->slot);
    size_t offset = index * made->pitch;
    pinned_memory_hold(engine_pinned_memory(with->engine), slot);
    struct pixels pixels = {.data = (char *)slot_data(slot) + offset,
                            .weight = slot_bytes(slot) / run->job.count,
                            .region = slot_region(slot),
                            .offset = slot_offset(slot) + offset,
                            .owner = slot,
                            .give_back = give_back,
                            .forfeit = forfeit};
    struct result *result =
        result_create(&header, chain_text(made->chain), &pixels, run->stream->results);
    result->leads = index == 0;
    result->sampled = run->sampled && index + 1 == run->job.count;
    return result;
}

static void deliver(const struct run_context *with, const struct stream *stream,
                    const struct output *output, struct result *result) {
    /* A stream that holds next to nothing is not to pay for the stalled viewers of others. */
    size_t memory = with->settings->memory, weight = result->pixels.weight;
    bool spent = network_published_bytes(with->network) + weight > memory / 2 &&
                 stream->results->bytes - weight >= memory / STREAMS_MAX;
    network_deliver(with->network, result);
    if (output->on_demand)
        control_take_raw(with->control, &result->header, result->pixels.data);
    else if (!network_publish(with->network, result, spent))
        statistics_add_unpublished(with->statistics, &result->topic, memory / 2);
    result_leave(result);
}

static void finish_frame(const struct run_context *with, const struct run *run, size_t index) {
    const struct outputs *outputs = &with->settings->live.outputs;
    const struct task *task = run->tasks[index];
    const struct job_output *made = run->outputs, *end = made + run->job.output_count;
    const struct error *failure = NULL;
    struct stream *stream = run->stream;
    for (size_t i = 0; i < outputs->count; i++) {
        const struct output *output = &outputs->items[i];
        struct topic_counts *counts = &stream->topics[i];
        counts->missing += task->lost_before;
        if (made == end || made->chain != output->chain) {
            counts->missing++; /* nobody had asked for it */
            continue;
        }
        stream->failing[i] = !made->slot;
        if (made->slot) {
            deliver(with, stream, output, make_result(with, run, index, output, made, counts));
        } else {
            counts->missing++;
            failure = &made->error;
        }
        made++;
    }
    statistics_end_frame(with->statistics, &stream->frames, task->frame,
                         failure ? LOSS_CHAIN_FAILED : LOSS_NONE, failure);
}

void run_finish(const struct run_context *with, struct job *job) {
    struct run *run = (struct run *)job;
    run->stream->without_raw -= run->has_raw ? 0 : job->count;
    if (run->raw && !run->raw->slot)
        report_raw_failure(with, run->stream, job->count, &run->raw->error);
    for (size_t i = 0; i < job->count; i++) {
        finish_frame(with, run, i);
        free(run->tasks[i]);
    }
    for (size_t i = 0; i < job->output_count; i++)
        if (run->outputs[i].slot)
            slot_release(run->outputs[i].slot);
    free(run);
}
