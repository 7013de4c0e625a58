#include "daemon/pipeline.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/net/unpacking.h"
#include "daemon/streams/run.h"
#include "proto/base/quantity.h"

/* Each stream's queue and each backlog of results may hold this share of --memory. */
enum { QUEUE_SHARE = 16 };

struct pipeline {
    uv_loop_t *loop;
    const struct settings *settings;
    struct engine *engine;
    struct network *network;
    struct control *control;
    struct run_context runs;

    struct stream_table stream_table;
    size_t turn; /* of the streams, at the device */
    struct statistics statistics;
    struct log_limit notices, warnings, rivals;
    struct error failure;
};

static void end_frame(struct pipeline *pipeline, struct stream *stream, struct frame *frame,
                      enum loss loss, const struct error *reason) {
    statistics_end_frame(&pipeline->statistics, stream ? &stream->frames : NULL, frame, loss,
                         reason);
}

/* To the device */

/* Whether the stream's oldest frame has left its queue. */
static bool start_oldest(struct pipeline *pipeline, struct stream *stream) {
    const struct task *task = stream_peek(stream);
    if (!task || frame_is_packed(task->frame) ||
        network_holds_back(pipeline->network, &stream->name,
                           stream->rule.overflow == OVERFLOW_DROP))
        return false;
    struct error reason;
    enum loss loss = LOSS_MALFORMED;
    if (unpacking_failure(task->frame)) {
        reason = *unpacking_failure(task->frame);
    } else {
        enum submission submission =
            run_start(&pipeline->runs, stream, uv_now(pipeline->loop), &loss, &reason);
        if (submission != SUBMIT_REFUSED)
            return submission == SUBMIT_STARTED;
        memset(stream->failing, true, sizeof stream->failing);
    }
    end_frame(pipeline, stream, stream_discard(stream), loss, &reason);
    return true;
}

/* Streams take turns, one job each, until a whole round has moved nothing. */
static void advance(void *context) {
    struct pipeline *pipeline = context;
    const struct stream_table *stream_table = &pipeline->stream_table;
    for (size_t in_vain = control_advance(pipeline->control) ? stream_table->count : 0;
         in_vain < stream_table->count && engine_has_room(pipeline->engine);) {
        pipeline->turn = (pipeline->turn + 1) % stream_table->count;
        in_vain = start_oldest(pipeline, stream_table->streams[pipeline->turn]) ? 0 : in_vain + 1;
    }
    if (!pipeline->statistics.frames.in_flight && network_is_finished(pipeline->network) &&
        control_is_done(pipeline->control))
        uv_stop(pipeline->loop);
}

/* From the network */

/* The oldest frames make room, but for one that is being unpacked: then the new one goes. */
static void enqueue(struct pipeline *pipeline, struct stream *stream, struct frame *frame) {
    while (stream->rule.overflow == OVERFLOW_DROP && stream_is_full(stream)) {
        struct error reason;
        error_set(&reason,
                  "its stream's queue of %s was full; send fewer frames, or use --overflow wait",
                  size_text(pipeline->stream_table.queue_bytes).text);
        if (frame_is_packed(stream_peek(stream)->frame)) {
            stream_turn_away(stream);
            end_frame(pipeline, stream, frame, LOSS_OVERFLOW, &reason);
            return;
        }
        end_frame(pipeline, stream, stream_discard(stream), LOSS_OVERFLOW, &reason);
    }
    stream_push(stream, frame);
    advance(pipeline);
}

/* NULL if the name is empty, or the limit of streams is reached. */
static struct stream *find_or_add_stream(struct pipeline *pipeline, const struct name *name,
                                         uint64_t now_ns) {
    struct stream *stream = stream_table_find(&pipeline->stream_table, name);
    if (stream || !*name->text)
        return stream;
    return stream_table_add(&pipeline->stream_table, name, settings_rule(pipeline->settings, name),
                            now_ns);
}

static void on_skipped(void *context, const struct name *name, uint64_t count) {
    uint64_t now_ns = uv_hrtime();
    struct stream *stream = find_or_add_stream(context, name, now_ns);
    if (!stream)
        return;
    stream->last_arrival_ns = now_ns;
    stream_skip(stream, count);
}

/* NULL for a frame that names no stream, or finds no place for it. */
static struct stream *enter_stream(struct pipeline *pipeline, struct frame *frame) {
    const struct name *name = &frame->header.stream;
    uint64_t now_ns = uv_hrtime();
    struct stream *stream = find_or_add_stream(pipeline, name, now_ns);
    if (!stream)
        return NULL;
    uint64_t interleaved = stream->interleaved;
    stream_receive(stream, frame, now_ns);
    if (stream->interleaved > interleaved) {
        struct error warning;
        error_set(&warning, RIVALS, name->text);
        log_limited(&pipeline->rivals, LOG_WARNING, warning.text);
    }
    return stream;
}

static void on_frame(void *context, struct frame *frame, const struct error *reason) {
    struct pipeline *pipeline = context;
    frame_counts_begin(&pipeline->statistics.frames);
    struct stream *stream = enter_stream(pipeline, frame);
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
        enqueue(pipeline, stream, frame);
    }
}

/* From the device */

static void on_done(void *context, struct job *job) {
    const struct pipeline *pipeline = context;
    run_finish(&pipeline->runs, job);
}

static void on_failure(void *context, const struct error *error) {
    struct pipeline *pipeline = context;
    pipeline->failure = *error;
    uv_stop(pipeline->loop);
}

/* Questions and news */

static void on_notice(void *context, const char *text) {
    struct pipeline *pipeline = context;
    log_limited(&pipeline->notices, LOG_INFO, text);
}

static void on_warning(void *context, const char *text) {
    struct pipeline *pipeline = context;
    log_limited(&pipeline->warnings, LOG_WARNING, text);
}

static bool find_topic(void *context, const struct topic *topic, struct topic_counts *counts,
                       struct error *error) {
    const struct pipeline *pipeline = context;
    const struct outputs *outputs = &pipeline->settings->live.outputs;
    const struct output *output = outputs_find_topic(outputs, topic, error);
    const struct stream *stream = stream_table_find(&pipeline->stream_table, &topic->stream);
    *counts = output && stream ? stream_counts(stream, (size_t)(output - outputs->items))
                               : (struct topic_counts){0};
    counts->missing += output && stream && output->on_demand ? stream->without_raw : 0;
    struct stream_rule rule = settings_rule(pipeline->settings, &topic->stream);
    counts->frame_step = stream_rule_step(&rule);
    return output;
}

static char *describe(void *context, enum message_type question) {
    const struct pipeline *pipeline = context;
    return control_describe(pipeline->control, question);
}

static bool on_change_request(void *context, uint64_t client, const struct message *order,
                              const char *text, struct error *error) {
    const struct pipeline *pipeline = context;
    return control_take_request(pipeline->control, client, order, text, error);
}

static void lease(void *context, struct lease *wanted) {
    const struct pipeline *pipeline = context;
    pinned_memory_lease(engine_pinned_memory(pipeline->engine), wanted);
}

static bool has_pool(void *context, uint64_t id) {
    const struct pipeline *pipeline = context;
    return pinned_memory_has_pool(engine_pinned_memory(pipeline->engine), id);
}

/* Beginning and end */

static void log_endpoints(const char *role, const struct endpoint_list *list) {
    for (size_t i = 0; i < list->count; i++)
        log_line(LOG_INFO, "%s on %s", role, endpoint_text(&list->items[i]).text);
}

static bool open_network(struct pipeline *pipeline, struct error *error) {
    const struct settings *settings = pipeline->settings;
    struct net_settings net = {
        .endpoints = settings->endpoints,
        .access = &settings->access,
        .instance = pipeline->settings->instance,
        .max_frame = settings->max_frame,
        .io_threads = settings->io_threads,
        .queue_bytes = settings->memory / QUEUE_SHARE,
        .stall_s = settings->stall_s,
        .results_under_way = engine_usage(pipeline->engine).jobs_max * OUTPUTS_MAX,
    };
    struct net_callbacks callbacks = {
        pipeline,   on_frame, on_skipped,        advance, on_warning,
        find_topic, describe, on_change_request, lease,   pinned_memory_end_lease,
        has_pool};
    pipeline->network = network_create(pipeline->loop, &net, &callbacks, error);
    if (!pipeline->network)
        return false;
    const struct endpoints *bound = network_endpoints(pipeline->network);
    log_endpoints("ingest", &bound->ingest);
    log_endpoints("publish", &bound->publish);
    log_endpoints("serve", &bound->serve);
    log_line(LOG_INFO, "local on %s", bound->local);
    return true;
}

struct pipeline *pipeline_create(uv_loop_t *loop, struct device *device, struct settings *settings,
                                 struct error *error) {
    struct pipeline *pipeline = must(malloc(sizeof *pipeline));
    *pipeline = (struct pipeline){loop, settings, .stream_table = {settings->memory / QUEUE_SHARE}};
    struct engine_settings engine = {settings->queues, settings->memory};
    struct engine_callbacks callbacks = {pipeline, on_done, advance, on_failure, on_notice};
    pipeline->engine = engine_create(loop, device, &engine, &callbacks, error);
    if (pipeline->engine && open_network(pipeline, error)) {
        struct changes_context parts = {
            loop,     settings, pipeline->engine, pipeline->network, &pipeline->stream_table,
            pipeline, advance};
        pipeline->control = control_create(&parts, device, &pipeline->statistics);
        pipeline->runs = (struct run_context){settings, pipeline->engine, pipeline->network,
                                              pipeline->control, &pipeline->statistics};
        return pipeline;
    }
    if (pipeline->engine)
        engine_destroy(pipeline->engine);
    free(pipeline);
    return NULL;
}

void pipeline_reload(struct pipeline *pipeline, void (*on_reloaded)(void)) {
    control_reload(pipeline->control, on_reloaded);
    advance(pipeline);
}

struct pipeline_health pipeline_health(const struct pipeline *pipeline) {
    struct engine_usage usage = engine_usage(pipeline->engine);
    struct pipeline_health health = {usage.jobs_done, !usage.jobs};
    statistics_summarise(&pipeline->statistics, &health.totals);
    return health;
}

void pipeline_stop(struct pipeline *pipeline) {
    network_close(pipeline->network);
}

const struct error *pipeline_failure(const struct pipeline *pipeline) {
    return *pipeline->failure.text ? &pipeline->failure : NULL;
}

void pipeline_destroy(struct pipeline *pipeline) {
    log_line(LOG_INFO, "%s", pipeline_health(pipeline).totals.text);
    control_destroy(pipeline->control);
    network_destroy(pipeline->network); /* first, as it holds the engine's slots */
    engine_destroy(pipeline->engine);
    stream_table_clear(&pipeline->stream_table);
    free(pipeline);
}
