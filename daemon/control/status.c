#include "daemon/control/status.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/net/subscriber.h"
#include "proto/base/clock.h"
#include "proto/base/file.h"
#include "proto/base/json.h"

static void add_seconds_since(json_object *object, const char *key, uint64_t then_ns) {
    char text[32];
    snprintf(text, sizeof text, "%.3f", (double)(uv_hrtime() - then_ns) / NS_PER_S);
    json_add_verbatim(object, key, text);
}

static void add_device(json_object *root, const struct device *device) {
    json_object *object = json_add_object(root, "device");
    json_add_text(object, "name", device_name(device));
    json_add_text(object, "kind", device_kind(device));
    json_add_text(object, "reason", device_reason(device));
    char *folder = cache_folder();
    json_object *cache = json_add_object(root, "cache");
    json_add_printable(cache, "folder", folder);
    json_object_object_add(cache, "writable",
                           json_object_new_boolean(folder && folder_is_writable(folder)));
    free(folder);
}

static void add_endpoint_list(json_object *parent, const char *key,
                              const struct endpoint_list *endpoints) {
    json_object *list = json_add_list(parent, key);
    for (size_t i = 0; i < endpoints->count; i++)
        json_object_array_add(
            list, must(json_object_new_string(endpoint_text(&endpoints->items[i]).text)));
}

static void add_endpoints(json_object *root, const struct endpoints *endpoints) {
    json_object *object = json_add_object(root, "endpoints");
    add_endpoint_list(object, "ingest", &endpoints->ingest);
    add_endpoint_list(object, "publish", &endpoints->publish);
    add_endpoint_list(object, "serve", &endpoints->serve);
    json_add_printable(object, "local", endpoints->local);
}

static void add_outputs(json_object *root, const struct outputs *outputs) {
    json_object *list = json_add_list(root, "outputs");
    for (size_t i = 0; i < outputs->count; i++) {
        const struct output *output = &outputs->items[i];
        if (output->on_demand)
            continue;
        json_object *object = json_add_object(list, NULL);
        json_add_text(object, "name", output->name.text);
        json_add_text(object, "chain", chain_text(output->chain));
        json_add_count(object, "revision", output->revision);
        json_add_streams(object, &output->streams);
    }
}

static void add_latency(json_object *parent, const char *key, const struct latency *latency) {
    json_object *object = json_add_object(parent, key),
                *buckets = json_add_object(object, "buckets_us");
    json_add_count(object, "sum_ns", latency->sum_ns);
    for (size_t i = 0; i < LATENCY_BUCKETS; i++) {
        char bound[24];
        if (latency->counts[i] && snprintf(bound, sizeof bound, "%" PRIu64, latency_bound_us(i)))
            json_add_count(buckets, bound, latency->counts[i]);
    }
}

static void add_frame_counts(json_object *parent, const struct frame_counts *counts) {
    json_object *frames = json_add_object(parent, "frames"),
                *losses = json_add_object(parent, "losses");
    json_add_count(frames, "received", counts->received);
    for (enum outcome outcome = 0; outcome_names[outcome]; outcome++)
        json_add_count(frames, outcome_names[outcome], frame_counts_of(counts, outcome));
    json_add_count(frames, "in_flight", counts->in_flight);
    for (enum loss loss = LOSS_NONE + 1; loss < LOSS_COUNT; loss++)
        json_add_count(losses, loss_name(loss), counts->ended[loss]);
    add_latency(parent, "latency", &counts->latency);
}

static void add_row(json_object *list, const struct name *output, const struct newest_row *row) {
    json_object *object = json_add_object(list, NULL);
    json_add_text(object, "output", output->text);
    add_seconds_since(object, "age_s", row->made_ns);
    json_object *values = json_add_object(object, "values");
    struct column_names columns;
    columns_split(row->columns, &columns);
    for (int i = 0; i < columns.count; i++) {
        double value = table_cell(&row->geometry, row->cells, 0, i);
        json_object_object_add(values, columns.names[i],
                               isfinite(value) ? json_object_new_double(value) : NULL);
    }
}

static void add_rows(json_object *list, struct stream *stream, const struct outputs *outputs) {
    for (size_t i = 0; i < outputs->count; i++) {
        const struct stream_output *state = stream_output(stream, i);
        if (state->newest_row.made_ns && !state->failing &&
            output_takes(&outputs->items[i], &stream->name))
            add_row(list, &outputs->items[i].name, &state->newest_row);
    }
}

static void add_streams(json_object *root, const struct stream_table *table,
                        const struct outputs *outputs) {
    json_object *list = json_add_list(root, "streams");
    for (size_t i = 0; i < table->count; i++) {
        struct stream *stream = table->streams[i];
        json_object *object = json_add_object(list, NULL);
        json_add_text(object, "name", stream->name.text);
        json_add_text(object, "overflow", overflow_names[stream->rule.overflow]);
        json_add_text(object, "slow_readers", slow_readers_names[stream->rule.slow_readers]);
        json_object_object_add(object, "shared", json_object_new_boolean(stream->rule.shared));
        add_frame_counts(object, &stream->frames);
        if (stream->frames.received)
            json_add_count(object, "last_frame", stream_last_number(stream));
        json_add_count(object, "restarts", stream->restarts);
        json_add_count(object, "skipped", stream->skipped);
        json_add_count(object, "raw_failed", stream->raw_failed);
        json_add_count(object, "interleaved", stream->interleaved);
        json_add_count(object, "waiting", stream->waiting);
        add_seconds_since(object, "idle_s", stream->last_arrival_ns);
        add_rows(json_add_list(object, "rows"), stream, outputs);
    }
}

static void add_client(json_object *list, const struct client *client) {
    const struct local_connection *connection = client->peer.connection;
    json_object *object = json_add_object(list, NULL);
    json_add_count(object, "number", client->sender.number);
    json_add_text(object, "transport", connection ? "local" : "zeromq");
    if (connection)
        json_add_count(object, "pid", (uint64_t)local_peer_pid(connection));
    if (client->is_producer || client->sender.counts.received) {
        json_add_text(object, "stream", client->sender.stream.text);
        if (connection)
            json_add_count(object, "slots", local_slot_count(connection));
        add_frame_counts(object, &client->sender.counts);
    }
    if (!client->subscribed)
        return;
    struct topic_text topic = topic_text(&client->topic);
    topic.text[strlen(topic.text) - 1] = '\0';
    json_add_text(object, "topic", topic.text);
    json_add_text(object, "mode", delivery_names[client->mode]);
    json_object_object_add(object, "holds_up_stream",
                           json_object_new_boolean(subscriber_is_full(client)));
    json_add_count(object, "delivered", client->delivered);
    json_add_count(object, "skipped_results", client->skipped);
    json_add_count(object, "backlog", client->backlog.count);
    json_add_count(object, "borrowed", connection ? local_borrowed(connection) : 0);
    add_latency(object, "delivery_latency", &client->latency);
}

static void add_clients(json_object *root, const struct net_usage *usage) {
    json_object *clients = json_add_object(root, "clients"), *list = json_add_list(clients, "list");
    size_t subscribers = 0;
    for (size_t i = 0; i < usage->client_count; i++) {
        if (client_is_in_use(usage->clients[i]))
            add_client(list, usage->clients[i]);
        subscribers += usage->clients[i]->subscribed;
    }
    json_add_count(clients, "connected", json_object_array_length(list));
    json_add_count(clients, "subscribers", subscribers);
    json_add_count(clients, "cut_off", usage->cut_off);
}

static void add_network(json_object *root, const struct status *status) {
    struct net_usage usage = network_usage(status->path->network);
    json_object *publish = json_add_object(root, "publish");
    json_add_count(publish, "subscriptions", usage.subscriptions);
    json_add_count(publish, "sent", usage.sent);
    json_add_count(publish, "forced", usage.forced);
    json_add_count(publish, "dropped", usage.dropped);
    json_add_count(publish, "skipped", usage.skipped);
    json_add_count(publish, "cut_off", usage.plain_cut_off);
    json_add_count(publish, "waiting", usage.waiting);
    add_clients(root, &usage);
}

static void add_engine(json_object *root, const struct status *status) {
    struct engine_usage usage = engine_usage(status->path->engine);
    json_object *engine = json_add_object(root, "engine");
    json_add_count(engine, "jobs", usage.jobs);
    json_add_count(engine, "jobs_max", usage.jobs_max);
    json_add_count(engine, "jobs_done", usage.jobs_done);
    json_add_count(engine, "programs_built", usage.programs_built);
    json_add_count(engine, "busy_ns", usage.busy_ns);
    json_object *memory = json_add_object(root, "memory");
    json_add_count(memory, "limit_bytes", status->path->settings->memory);
    struct pinned_memory_usage pinned =
        pinned_memory_usage(engine_pinned_memory(status->path->engine));
    json_add_count(memory, "pool_bytes", pinned.pool_bytes);
    json_add_count(memory, "leased_bytes", pinned.leased_bytes);
    json_add_count(memory, "held_bytes", pinned.held_bytes);
    json_add_count(memory, "state_bytes", stream_table_state_bytes(&status->path->streams));
}

char *status_write(const struct status *status) {
    json_object *root = must(json_object_new_object());
    json_add_text(root, "version", RIMLIGHT_VERSION);
    json_add_text(root, "instance", status->path->settings->instance.text);
    json_add_count(root, "time_ns", clock_unix_ns());
    add_seconds_since(root, "uptime_s", status->started_ns);
    add_device(root, status->device);
    add_endpoints(root, network_endpoints(status->path->network));
    add_outputs(root, &status->path->settings->live.outputs);
    add_frame_counts(root, &status->path->statistics.frames);
    size_t waiting = 0;
    for (size_t i = 0; i < status->path->streams.count; i++)
        waiting += status->path->streams.streams[i]->waiting;
    json_add_count(root, "waiting", waiting);
    json_add_text(root, "last_loss", status->path->statistics.last_loss.text);
    json_add_count(root, "io_threads", (size_t)status->path->settings->io_threads);
    json_object_object_add(root, "spin", json_object_new_boolean(status->path->settings->spins));
    json_add_count(root, "calibrating", status->calibrating);
    add_streams(root, &status->path->streams, &status->path->settings->live.outputs);
    add_network(root, status);
    add_engine(root, status);
    return json_finish(root);
}
