#include "daemon/status.h"

#include <stdio.h>
#include <string.h>

#include "daemon/net/client.h"
#include "proto/json.h"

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
    json_add_text(object, "serve", endpoints->serve.address);
    json_add_text(object, "local", endpoints->local);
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
    }
}

static void add_tally(json_object *parent, const struct tally *tally) {
    json_object *object = json_add_object(parent, "frames");
    json_add_count(object, "received", tally->received);
    for (size_t i = 0; i < COUNT(tally->ended); i++)
        json_add_count(object, outcome_names[i], tally->ended[i]);
    json_add_count(object, "in_flight", tally_in_flight(tally));
}

static void add_losses(json_object *root, const struct statistics *statistics) {
    json_object *object = json_add_object(root, "losses");
    for (enum loss loss = LOSS_NONE + 1; loss < LOSS_COUNT; loss++)
        json_add_count(object, loss_name(loss), statistics->losses[loss]);
    json_add_text(root, "last_loss", statistics->last_loss.text);
}

static void add_streams(json_object *root, const struct roster *roster) {
    json_object *list = json_add_list(root, "streams");
    for (size_t i = 0; i < roster->count; i++) {
        const struct stream *stream = roster->streams[i];
        json_object *object = json_add_object(list, NULL);
        json_add_text(object, "name", stream->name.text);
        json_add_text(object, "overflow", overflow_names[stream->overflow]);
        add_tally(object, &stream->frames);
        json_add_count(object, "skipped", stream->skipped);
        json_add_count(object, "waiting", stream->waiting);
        add_seconds_since(object, "idle_s", stream->last_arrival_ns);
    }
}

static void add_client(json_object *list, const struct client *client) {
    const struct link *link = client->peer.link;
    json_object *object = json_add_object(list, NULL);
    json_add_count(object, "number", client->number);
    json_add_text(object, "transport", link ? "local" : "zeromq");
    if (link)
        json_add_count(object, "pid", (uint64_t)link_peer(link));
    if (client->greeted || client->sender.tally.received) {
        json_add_text(object, "stream", client->sender.stream.text);
        add_tally(object, &client->sender.tally);
    }
    if (!client->subscribed)
        return;
    struct topic_text topic = topic_text(&client->topic);
    topic.text[strlen(topic.text) - 1] = '\0';
    json_add_text(object, "topic", topic.text);
    json_add_text(object, "mode", delivery_names[client->mode]);
    json_add_count(object, "delivered", client->delivered);
    json_add_count(object, "skipped", client->skipped);
    json_add_count(object, "waiting", client->backlog.count);
    json_add_count(object, "borrowed", link ? link_borrowed(link) : 0);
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
    struct net_usage usage = network_usage(status->network);
    json_object *publish = json_add_object(root, "publish");
    json_add_count(publish, "subscriptions", usage.subscriptions);
    json_add_count(publish, "sent", usage.sent);
    json_add_count(publish, "forced", usage.forced);
    json_add_count(publish, "dropped", usage.dropped + status->statistics->unpublished);
    json_add_count(publish, "waiting", usage.waiting);
    add_clients(root, &usage);
}

static void add_engine(json_object *root, const struct status *status) {
    struct engine_usage usage = engine_usage(status->engine);
    json_object *engine = json_add_object(root, "engine");
    json_add_count(engine, "jobs", usage.jobs);
    json_add_count(engine, "jobs_max", usage.jobs_max);
    json_add_count(engine, "programs_built", usage.programs_built);
    json_object *memory = json_add_object(root, "memory");
    json_add_count(memory, "limit_bytes", status->memory);
    struct store_usage store = store_usage(engine_store(status->engine));
    json_add_count(memory, "pool_bytes", store.pool_bytes);
    json_add_count(memory, "leased_bytes", store.leased_bytes);
    json_add_count(memory, "held_bytes", store.held_bytes);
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
