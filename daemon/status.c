#include "daemon/status.h"

#include <stdio.h>

#include "proto/json.h"

static json_object *add_object(json_object *parent, const char *key) {
    json_object *object = must(json_object_new_object());
    json_object_object_add(parent, key, object);
    return object;
}

static json_object *add_list(json_object *parent, const char *key) {
    json_object *list = must(json_object_new_array());
    json_object_object_add(parent, key, list);
    return list;
}

static json_object *append_object(json_object *list) {
    json_object *object = must(json_object_new_object());
    json_object_array_add(list, object);
    return object;
}

static void add_seconds_since(json_object *object, const char *key, uint64_t then_ns) {
    char text[32];
    snprintf(text, sizeof text, "%.3f", (double)(uv_hrtime() - then_ns) / NS_PER_S);
    json_add_verbatim(object, key, text);
}

static void add_device(json_object *root, const struct device *device) {
    json_object *object = add_object(root, "device");
    json_add_text(object, "name", device_name(device));
    json_add_text(object, "kind", device_kind(device));
    json_add_text(object, "reason", device_reason(device));
}

static void add_endpoint_list(json_object *parent, const char *key,
                              const struct endpoint_list *endpoints) {
    json_object *list = add_list(parent, key);
    for (size_t i = 0; i < endpoints->count; i++)
        json_object_array_add(
            list, must(json_object_new_string(endpoint_text(&endpoints->items[i]).text)));
}

static void add_endpoints(json_object *root, const struct endpoints *endpoints) {
    json_object *object = add_object(root, "endpoints");
    add_endpoint_list(object, "ingest", &endpoints->ingest);
    add_endpoint_list(object, "publish", &endpoints->publish);
    json_add_text(object, "serve", endpoints->serve.address);
}

static void add_outputs(json_object *root, const struct outputs *outputs) {
    json_object *list = add_list(root, "outputs");
    for (size_t i = 0; i < outputs->count; i++) {
        const struct output *output = &outputs->items[i];
        if (output->on_demand)
            continue;
        json_object *object = append_object(list);
        json_add_text(object, "name", output->name.text);
        json_add_text(object, "chain", chain_text(output->chain));
        json_add_count(object, "revision", output->revision);
    }
}

static void add_tally(json_object *parent, const struct tally *tally) {
    json_object *object = add_object(parent, "frames");
    json_add_count(object, "received", tally->received);
    for (size_t i = 0; i < COUNT(tally->ended); i++)
        json_add_count(object, outcome_names[i], tally->ended[i]);
    json_add_count(object, "in_flight", tally_in_flight(tally));
}

static void add_losses(json_object *root, const struct statistics *statistics) {
    json_object *object = add_object(root, "losses");
    for (enum loss loss = LOSS_NONE + 1; loss < LOSS_COUNT; loss++)
        json_add_count(object, loss_name(loss), statistics->losses[loss]);
    json_add_text(root, "last_loss", statistics->last_loss.text);
}

static void add_streams(json_object *root, const struct roster *roster) {
    json_object *list = add_list(root, "streams");
    for (size_t i = 0; i < roster->count; i++) {
        const struct stream *stream = roster->streams[i];
        json_object *object = append_object(list);
        json_add_text(object, "name", stream->name.text);
        json_add_text(object, "overflow", overflow_names[stream->overflow]);
        add_tally(object, &stream->frames);
        json_add_count(object, "skipped", stream->skipped);
        json_add_count(object, "waiting", stream->waiting);
        add_seconds_since(object, "idle_s", stream->last_arrival_ns);
    }
}

static void add_network(json_object *root, const struct status *status) {
    struct net_usage usage = network_usage(status->network);
    json_object *publish = add_object(root, "publish");
    json_add_count(publish, "subscriptions", usage.subscriptions);
    json_add_count(publish, "sent", usage.sent);
    json_add_count(publish, "forced", usage.forced);
    json_add_count(publish, "dropped", usage.dropped + status->statistics->unpublished);
    json_add_count(publish, "waiting", usage.waiting);
    json_object *clients = add_object(root, "clients");
    json_add_count(clients, "connected", usage.clients);
    json_add_count(clients, "subscribers", usage.subscribers);
    json_add_count(clients, "cut_off", usage.cut_off);
}

static void add_engine(json_object *root, const struct status *status) {
    struct engine_usage usage = engine_usage(status->engine);
    json_object *engine = add_object(root, "engine");
    json_add_count(engine, "jobs", usage.jobs);
    json_add_count(engine, "jobs_max", usage.jobs_max);
    json_add_count(engine, "programs_built", usage.programs_built);
    json_object *memory = add_object(root, "memory");
    json_add_count(memory, "limit_bytes", status->memory);
    json_add_count(memory, "pool_bytes", usage.pool_bytes);
    json_add_count(memory, "copy_bytes", usage.copy_bytes);
}

char *status_write(const struct status *status) {
    json_object *root = must(json_object_new_object());
    json_add_text(root, "version", RIMLIGHT_VERSION);
    json_add_text(root, "instance", status->instance->text);
    add_seconds_since(root, "uptime_s", status->started_ns);
    add_device(root, status->device);
    add_endpoints(root, network_endpoints(status->network));
    add_outputs(root, status->outputs);
    add_tally(root, &status->statistics->frames);
    add_losses(root, status->statistics);
    add_streams(root, status->roster);
    add_network(root, status);
    add_engine(root, status);
    return json_finish(root);
}
