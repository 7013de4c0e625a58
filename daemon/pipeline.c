#include "daemon/pipeline.h"

#include <stdlib.h>

#include "daemon/status.h"
#include "proto/quantity.h"

/* Each stream's queue and each backlog of results may hold this share of --memory. */
enum { QUEUE_SHARE = 16 };

struct pipeline {
    uv_loop_t *loop;
    const struct settings *settings;
    const struct device *device;
    struct engine *engine;
    struct network *network;

    uint64_t started_ns;
    struct roster roster;
    size_t turn; /* of the streams, at the device */
    struct statistics statistics;
    struct log_limit warnings;
    struct error failure;
};

/* Every frame ends here, once. `stream` is NULL for a frame that never had one. */
static void end_frame(struct pipeline *pipeline, struct stream *stream, struct frame *frame,
                      enum loss loss, const struct error *reason) {
    frame->loss = loss;
    if (stream)
        stream->frames.ended[loss_outcome(loss)]++;
    statistics_end_frame(&pipeline->statistics, frame, reason);
    frame_end(frame, reason);
}

/* To the device */

static bool must_wait(const struct pipeline *pipeline, const struct stream *stream) {
    return network_subscriber_is_full(pipeline->network, &stream->name) ||
           (stream->overflow == OVERFLOW_WAIT &&
            network_publisher_is_full(pipeline->network, &stream->name));
}

static void choose_outputs(const struct pipeline *pipeline, struct task *task) {
    const struct outputs *outputs = &pipeline->settings->outputs;
    struct job *job = &task->job;
    job->output_count = 0;
    for (size_t i = 0; i < outputs->count; i++) {
        const struct output *output = &outputs->items[i];
        struct topic topic = {task->stream->name, output->name};
        if (!output->on_demand || network_has_subscriber(pipeline->network, &topic))
            job->outputs[job->output_count++] = (struct job_output){.chain = output->chain};
    }
}

/* Whether the stream's oldest frame has left its queue. */
static bool start_oldest(struct pipeline *pipeline, struct stream *stream) {
    struct task *task = stream_peek(stream);
    if (!task || must_wait(pipeline, stream))
        return false;
    choose_outputs(pipeline, task);
    enum submission submission = engine_submit(pipeline->engine, &task->job);
    if (submission == SUBMIT_STARTED) {
        frame_free_pixels(stream_pop(stream)->frame);
    } else if (submission == SUBMIT_REFUSED) {
        struct error reason = task->outputs[0].error;
        end_frame(pipeline, stream, stream_discard(stream), LOSS_CHAIN_FAILED, &reason);
    }
    return submission != SUBMIT_LATER;
}

/* Streams take turns, one frame each, until a whole round has moved nothing. */
static void advance(void *context) {
    struct pipeline *pipeline = context;
    const struct roster *roster = &pipeline->roster;
    for (size_t in_vain = 0; in_vain < roster->count;) {
        pipeline->turn = (pipeline->turn + 1) % roster->count;
        in_vain = start_oldest(pipeline, roster->streams[pipeline->turn]) ? 0 : in_vain + 1;
    }
    if (!tally_in_flight(&pipeline->statistics.frames) && network_is_finished(pipeline->network))
        uv_stop(pipeline->loop);
}

/* From the network */

static void make_room(struct pipeline *pipeline, struct stream *stream) {
    while (stream->overflow == OVERFLOW_DROP && stream_is_full(stream)) {
        struct error reason;
        error_set(&reason,
                  "its stream's queue of %s was full; send fewer frames, or use --overflow wait",
                  size_text(pipeline->roster.queue_bytes).text);
        end_frame(pipeline, stream, stream_discard(stream), LOSS_OVERFLOW, &reason);
    }
}

static void on_frame(void *context, struct frame *frame, const struct error *reason) {
    struct pipeline *pipeline = context;
    pipeline->statistics.frames.received++;
    const struct name *name = &frame->header.stream;
    uint64_t now_ns = uv_hrtime();
    struct stream *stream = *name->text ? roster_enter(&pipeline->roster, name, now_ns) : NULL;
    if (stream)
        stream_receive(stream, frame, now_ns);

    if (frame->loss) {
        end_frame(pipeline, stream, frame, frame->loss, reason);
    } else if (!stream) {
        struct error refusal;
        error_set(&refusal,
                  "the limit of %d live streams is reached; reuse a name, or wait until one has "
                  "been idle for %d s",
                  STREAMS_MAX, STREAM_IDLE_S);
        end_frame(pipeline, NULL, frame, LOSS_TOO_MANY_STREAMS, &refusal);
    } else {
        make_room(pipeline, stream);
        stream_push(stream, frame, pipeline->settings->outputs.count);
        advance(pipeline);
    }
}

/* From the device */

static void give_back(void *slot) {
    slot_release(slot);
}

static void forfeit(void *slot) {
    slot_forfeit(slot);
}

static void deliver(struct pipeline *pipeline, const struct task *task, const struct output *output,
                    struct job_output *made, struct topic_counts *counts) {
    struct result_header result = {
        .header = task->frame->header,
        .notes = made->notes,
        .output = output->name,
        .instance = pipeline->settings->instance,
        .received_ns = task->frame->received_ns,
        .seq = counts->seq++,
        .missing = counts->missing,
        .revision = output->revision,
    };
    result.header.geometry = made->geometry;
    if (!result.header.has_time)
        result.header.time_ns = result.received_ns;
    result.header.has_time = true;

    struct topic topic = {task->stream->name, output->name};
    struct slot *slot = made->slot;
    bool needed = network_has_subscriber(pipeline->network, &topic);
    bool publish = !output->on_demand && network_publishes(pipeline->network, &topic);
    if ((needed || publish) && store_hold(engine_store(pipeline->engine), slot, needed)) {
        struct pixels pixels = {
            slot_data(slot), slot_bytes(slot), slot_region(slot), slot_offset(slot), slot,
            give_back,       forfeit};
        network_deliver(pipeline->network, result_create(&result, chain_text(made->chain), &pixels),
                        publish);
        return;
    }
    if (publish)
        statistics_add_unpublished(&pipeline->statistics, &topic, pipeline->settings->memory / 2);
    slot_release(slot);
}

static void on_done(void *context, struct job *job) {
    struct pipeline *pipeline = context;
    struct task *task = (struct task *)job;
    const struct outputs *outputs = &pipeline->settings->outputs;
    const struct error *failure = NULL;
    struct job_output *made = job->outputs, *end = made + job->output_count;
    for (size_t i = 0; i < outputs->count; i++) {
        struct topic_counts *counts = &task->stream->topics[i];
        counts->missing += task->lost_before;
        if (made == end || made->chain != outputs->items[i].chain)
            continue; /* nobody had asked for it */
        if (made->slot) {
            deliver(pipeline, task, &outputs->items[i], made, counts);
        } else {
            counts->missing++;
            failure = &made->error;
        }
        made++;
    }
    end_frame(pipeline, task->stream, task->frame, failure ? LOSS_CHAIN_FAILED : LOSS_NONE,
              failure);
    free(task);
}

static void on_failure(void *context, const struct error *error) {
    struct pipeline *pipeline = context;
    pipeline->failure = *error;
    uv_stop(pipeline->loop);
}

/* Questions and news */

static void on_notice(void *context, const char *text) {
    (void)context;
    log_line("%s", text);
}

static void on_warning(void *context, const char *text) {
    struct pipeline *pipeline = context;
    log_limited(&pipeline->warnings, text);
}

static bool find_topic(void *context, const struct topic *topic, struct topic_counts *counts,
                       struct error *error) {
    const struct pipeline *pipeline = context;
    const struct outputs *outputs = &pipeline->settings->outputs;
    const struct output *output = outputs_find(outputs, &topic->output, error);
    const struct stream *stream = roster_find(&pipeline->roster, &topic->stream);
    *counts = output && stream ? stream_counts(stream, (size_t)(output - outputs->items))
                               : (struct topic_counts){0};
    return output;
}

static void lease(void *context, struct lease *wanted) {
    const struct pipeline *pipeline = context;
    store_lease(engine_store(pipeline->engine), wanted);
}

static bool has_pool(void *context, uint64_t id) {
    const struct pipeline *pipeline = context;
    return store_has_pool(engine_store(pipeline->engine), id);
}

static char *write_status(void *context) {
    const struct pipeline *pipeline = context;
    return status_write(&(struct status){
        .instance = &pipeline->settings->instance,
        .started_ns = pipeline->started_ns,
        .memory = pipeline->settings->memory,
        .device = pipeline->device,
        .engine = pipeline->engine,
        .network = pipeline->network,
        .outputs = &pipeline->settings->outputs,
        .roster = &pipeline->roster,
        .statistics = &pipeline->statistics,
    });
}

/* Beginning and end */

static void log_endpoints(const struct endpoints *endpoints) {
    for (size_t i = 0; i < endpoints->ingest.count; i++)
        log_line("ingest on %s", endpoint_text(&endpoints->ingest.items[i]).text);
    for (size_t i = 0; i < endpoints->publish.count; i++)
        log_line("publish on %s", endpoint_text(&endpoints->publish.items[i]).text);
    log_line("serve on %s", endpoints->serve.address);
    log_line("local on %s", endpoints->local);
}

static bool open_network(struct pipeline *pipeline, struct error *error) {
    const struct settings *settings = pipeline->settings;
    struct net_settings net = {
        .endpoints = settings->endpoints,
        .instance = pipeline->settings->instance,
        .max_frame = settings->max_frame,
        .queue_bytes = settings->memory / QUEUE_SHARE,
        .stall_s = settings->stall_s,
        .results_under_way = engine_usage(pipeline->engine).jobs_max * settings->outputs.count,
    };
    struct net_callbacks callbacks = {pipeline,   on_frame,        advance,
                                      on_warning, find_topic,      write_status,
                                      lease,      store_end_lease, has_pool};
    pipeline->network = network_create(pipeline->loop, &net, &callbacks, error);
    if (pipeline->network)
        log_endpoints(network_endpoints(pipeline->network));
    return pipeline->network;
}

struct pipeline *pipeline_create(uv_loop_t *loop, struct device *device,
                                 const struct settings *settings, struct error *error) {
    struct pipeline *pipeline = must(malloc(sizeof *pipeline));
    *pipeline = (struct pipeline){
        .loop = loop,
        .settings = settings,
        .device = device,
        .started_ns = uv_hrtime(),
        .roster = {settings->overflow, settings->memory / QUEUE_SHARE},
    };
    struct engine_settings engine = {settings->queues, settings->memory};
    struct engine_callbacks callbacks = {pipeline, on_done, advance, on_failure, on_notice};
    pipeline->engine = engine_create(loop, device, &engine, &callbacks, error);
    if (pipeline->engine && open_network(pipeline, error))
        return pipeline;
    if (pipeline->engine)
        engine_destroy(pipeline->engine);
    free(pipeline);
    return NULL;
}

void pipeline_stop(struct pipeline *pipeline) {
    network_close(pipeline->network);
}

const struct error *pipeline_failure(const struct pipeline *pipeline) {
    return *pipeline->failure.text ? &pipeline->failure : NULL;
}

void pipeline_destroy(struct pipeline *pipeline) {
    network_destroy(pipeline->network); /* first, as it holds the engine's slots */
    engine_destroy(pipeline->engine);
    statistics_log_totals(&pipeline->statistics);
    roster_clear(&pipeline->roster);
    free(pipeline);
}
