#include "daemon/pipeline.h"

#include <stdlib.h>

#include "daemon/control/control.h"
#include "daemon/streams/reception.h"
#include "daemon/streams/submission.h"

/* Each stream's queue and each backlog of results may hold this share of --memory. */
enum { QUEUE_SHARE = 16 };

struct pipeline {
    struct frame_path path;
    struct poller *poller;
    struct control *control;
    struct log_limit notices, warnings;
    struct error failure;
};

/* Does all that can be done now. It follows every event that may have made something possible. */
static void advance(void *context) {
    struct pipeline *pipeline = context;
    struct frame_path *path = &pipeline->path;
    control_advance(pipeline->control);
    submission_start_jobs(path);
    if (!path->statistics.frames.in_flight && network_is_finished(path->network) &&
        control_is_done(pipeline->control))
        uv_stop(path->loop);
}

/* Callbacks of the network and the engine */

static void on_frame(void *context, struct frame *frame, const struct error *reason) {
    struct pipeline *pipeline = context;
    reception_take_frame(&pipeline->path, frame, reason);
}

static void on_skipped(void *context, const struct name *name, uint64_t count) {
    struct pipeline *pipeline = context;
    reception_count_skipped(&pipeline->path, name, count);
}

static void on_failure(void *context, const struct error *error) {
    struct pipeline *pipeline = context;
    pipeline->failure = *error;
    uv_stop(pipeline->path.loop);
}

static size_t state_bytes(void *context) {
    const struct pipeline *pipeline = context;
    return stream_table_state_bytes(&pipeline->path.streams);
}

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
    const struct outputs *outputs = &pipeline->path.settings->live.outputs;
    const struct output *output = outputs_find_topic(outputs, topic, error);
    struct stream *stream = stream_table_find(&pipeline->path.streams, &topic->stream);
    *counts = output && stream ? stream_counts(stream, (size_t)(output - outputs->items))
                               : (struct topic_counts){0};
    counts->is_table = output && chain_gives_table(output->chain);
    struct stream_rule rule = settings_rule(pipeline->path.settings, &topic->stream);
    counts->frame_step = stream_rule_step(&rule);
    counts->skips_slow_readers = rule.slow_readers == SLOW_READERS_SKIP;
    return output;
}

static char *describe(void *context, const struct message *query, struct error *error) {
    const struct pipeline *pipeline = context;
    return control_describe(pipeline->control, query, error);
}

static bool on_change_request(void *context, uint64_t client, const struct message *request,
                              const char *text, struct error *error) {
    const struct pipeline *pipeline = context;
    return control_take_request(pipeline->control, client, request, text, error);
}

static struct slot_shape slot_shape(void *context, size_t frame_bytes) {
    const struct pipeline *pipeline = context;
    return pinned_memory_slot_shape(engine_pinned_memory(pipeline->path.engine), frame_bytes);
}

static void lease(void *context, struct lease *wanted) {
    const struct pipeline *pipeline = context;
    pinned_memory_lease(engine_pinned_memory(pipeline->path.engine), wanted);
}

static bool has_pool(void *context, uint64_t id) {
    const struct pipeline *pipeline = context;
    return pinned_memory_has_pool(engine_pinned_memory(pipeline->path.engine), id);
}

/* Beginning and end */

static void log_endpoints(const char *role, const struct endpoint_list *list) {
    for (size_t i = 0; i < list->count; i++)
        log_line(LOG_INFO, "%s on %s", role, endpoint_text(&list->items[i]).text);
}

static bool open_network(struct pipeline *pipeline, struct error *error) {
    const struct settings *settings = pipeline->path.settings;
    struct net_settings net = {
        .endpoints = settings->endpoints,
        .access = &settings->access,
        .instance = pipeline->path.settings->instance,
        .max_frame = settings->max_frame,
        .io_threads = settings->io_threads,
        .queue_bytes = settings->memory / QUEUE_SHARE,
        .stall_s = settings->stall_s,
        .memory = settings->memory,
        .poller = pipeline->poller,
    };
    struct net_callbacks callbacks = {pipeline,
                                      on_frame,
                                      on_skipped,
                                      advance,
                                      on_warning,
                                      find_topic,
                                      describe,
                                      on_change_request,
                                      slot_shape,
                                      lease,
                                      pinned_memory_end_lease,
                                      has_pool};
    pipeline->path.network = network_create(pipeline->path.loop, &net, &callbacks, error);
    if (!pipeline->path.network)
        return false;
    const struct endpoints *bound = network_endpoints(pipeline->path.network);
    log_endpoints("ingest", &bound->ingest);
    log_endpoints("publish", &bound->publish);
    log_endpoints("serve", &bound->serve);
    log_line(LOG_INFO, "local on %s", bound->local);
    return true;
}

struct pipeline *pipeline_create(uv_loop_t *loop, struct device *device, struct settings *settings,
                                 struct error *error) {
    struct pipeline *pipeline = must(malloc(sizeof *pipeline));
    *pipeline = (struct pipeline){{loop, settings, .streams = {settings->memory / QUEUE_SHARE}}};
    pipeline->poller = poller_create(loop, settings->spins);
    struct engine_settings engine = {settings->queues, settings->memory,
                                     .poller = pipeline->poller};
    struct engine_callbacks callbacks = {pipeline, advance, on_failure, state_bytes, on_notice};
    pipeline->path.engine = engine_create(loop, device, &engine, &callbacks, error);
    if (pipeline->path.engine && open_network(pipeline, error)) {
        pipeline->control = control_create(&pipeline->path, device, advance, pipeline);
        return pipeline;
    }
    if (pipeline->path.engine)
        engine_destroy(pipeline->path.engine);
    poller_destroy(pipeline->poller);
    free(pipeline);
    return NULL;
}

void pipeline_reload(struct pipeline *pipeline, void (*on_reloaded)(void)) {
    control_reload(pipeline->control, on_reloaded);
    advance(pipeline);
}

struct pipeline_health pipeline_health(const struct pipeline *pipeline) {
    struct engine_usage usage = engine_usage(pipeline->path.engine);
    struct pipeline_health health = {usage.jobs_done, !usage.jobs};
    statistics_summarise(&pipeline->path.statistics, &health.totals);
    return health;
}

void pipeline_stop(struct pipeline *pipeline) {
    network_close(pipeline->path.network);
}

const struct error *pipeline_failure(const struct pipeline *pipeline) {
    return *pipeline->failure.text ? &pipeline->failure : NULL;
}

void pipeline_destroy(struct pipeline *pipeline) {
    log_line(LOG_INFO, "%s", pipeline_health(pipeline).totals.text);
    control_destroy(pipeline->control);
    network_destroy(pipeline->path.network); /* first, as it holds the engine's slots */
    engine_destroy(pipeline->path.engine);
    poller_destroy(pipeline->poller);
    stream_table_clear(&pipeline->path.streams);
    free(pipeline);
}
