/* rimlight status: what a running daemon is doing. */
#include "client/cli/remote.h"
#include "client/cli/terminal.h"
#include "proto/quantity.h"

static size_t length_of(json_object *array) {
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

static void print_endpoints(json_object *status, const char *kind) {
    json_object *list = json_object_object_get(json_object_object_get(status, "endpoints"), kind);
    for (size_t i = 0; i < length_of(list); i++)
        print_line("%-10s%s", kind, text_at(json_object_array_get_idx(list, i), ""));
}

static void print_settings(json_object *status) {
    uint64_t up = count_at(status, "/uptime_s");
    print_line("daemon    rimlightd %s, up %s h %02d min %02d s", text_at(status, "/version"),
               grouped(up / 3600).text, (int)(up / 60 % 60), (int)(up % 60));
    print_line("device    %s (%s)", text_at(status, "/device/name"),
               text_at(status, "/device/kind"));
    print_endpoints(status, "ingest");
    print_endpoints(status, "publish");
    print_line("serve     %s", text_at(status, "/endpoints/serve"));
    json_object *outputs = json_object_object_get(status, "outputs");
    for (size_t i = 0; i < length_of(outputs); i++) {
        json_object *output = json_object_array_get_idx(outputs, i);
        print_line("output    %s: %s", text_at(output, "/name"), text_at(output, "/chain"));
    }
}

static void print_load(json_object *status) {
    uint64_t used = count_at(status, "/memory/pool_bytes");
    print_line("memory    %s of %s", size_text(used).text,
               size_text(count_at(status, "/memory/limit_bytes")).text);
    print_line("clients   %s connected, %s subscribed, %s cut off",
               text_at(status, "/clients/connected"), text_at(status, "/clients/subscribers"),
               text_at(status, "/clients/cut_off"));
    print_line("published %s sent, %s dropped", grouped(count_at(status, "/publish/sent")).text,
               grouped(count_at(status, "/publish/dropped")).text);
}

static void print_losses(json_object *status) {
    json_object *losses = json_object_object_get(status, "losses");
    if (!json_object_is_type(losses, json_type_object))
        return;
    json_object_object_foreach(losses, cause, count) {
        if (json_object_get_uint64(count))
            print_line("lost      %s: %s", cause, grouped(json_object_get_uint64(count)).text);
    }
    if (json_object_object_get(status, "last_loss"))
        print_line("last loss %s", text_at(status, "/last_loss"));
}

#define ROW "%-20s %13s %13s %10s %10s %10s"

static void print_row(const char *name, json_object *owner) {
    print_line(ROW, name, grouped(count_at(owner, "/frames/received")).text,
               grouped(count_at(owner, "/frames/processed")).text,
               grouped(count_at(owner, "/frames/rejected")).text,
               grouped(count_at(owner, "/frames/dropped")).text,
               grouped(count_at(owner, "/frames/in_flight")).text);
}

static void print_frames(json_object *status) {
    putchar('\n');
    print_line(ROW, "stream", "received", "processed", "rejected", "dropped", "in flight");
    json_object *streams = json_object_object_get(status, "streams");
    for (size_t i = 0; i < length_of(streams); i++) {
        json_object *stream = json_object_array_get_idx(streams, i);
        print_row(text_at(stream, "/name"), stream);
    }
    print_row("(all)", status);
}

static enum exit_status run(const struct arguments *arguments, struct error *error) {
    json_object *status = NULL;
    enum exit_status outcome = remote_status(arguments->at, arguments->timeout_ms, &status, error);
    if (outcome)
        return outcome;
    if (arguments->given[OPTION_JSON]) {
        print_json(json_text(status));
    } else {
        print_settings(status);
        print_load(status);
        print_losses(status);
        print_frames(status);
    }
    json_object_put(status);
    return STATUS_OK;
}

const struct command command_status = {
    .name = "status",
    .summary = "show what a running daemon is doing",
    .operands = "",
    .details = "Prints the daemon's device, endpoints and chains, and what became of every frame.",
    .options = (const struct option_use[]){{OPTION_JSON}, {OPTION_AT}, {OPTION_TIMEOUT}, {0}},
    .run = run,
};
