/* rimlight status shows what a running daemon is doing. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/common/interrupt.h"
#include "client/common/interval.h"
#include "client/common/json_lookup.h"
#include "client/common/remote.h"
#include "client/common/terminal.h"
#include "proto/base/clock.h"
#include "proto/base/quantity.h"

#define COUNT_AT(object, pointer) grouped(count_at(object, pointer)).text
#define RATE_COLUMNS "%-28s %9s %8s %8s"

static void print_output(json_object *output) {
    struct error streams = {""};
    json_object *stream = NULL;
    for (size_t i = 0; (stream = item_at(output, "/streams", i)); i++)
        error_set(&streams, "%s%s%s", streams.text, i ? " and " : " of ", text_at(stream, ""));
    print_line("output    %s%s, revision %s: %s", text_at(output, "/name"), streams.text,
               text_at(output, "/revision"), text_at(output, "/chain"));
}

static void print_settings(json_object *status) {
    static const char *const endpoints[] = {"/endpoints/ingest", "/endpoints/publish",
                                            "/endpoints/serve"};
    uint64_t up = count_at(status, "/uptime_s");
    print_line("daemon    rimlightd %s, up %s h %02d min %02d s", text_at(status, "/version"),
               grouped(up / 3600).text, (int)(up / 60 % 60), (int)(up % 60));
    print_line("device    %s (%s)", text_at(status, "/device/name"),
               text_at(status, "/device/kind"));
    json_object *item = NULL;
    for (size_t kind = 0; kind < COUNT(endpoints); kind++)
        for (size_t i = 0; (item = item_at(status, endpoints[kind], i)); i++)
            print_line("%-10s%s", endpoints[kind] + sizeof "/endpoints", text_at(item, ""));
    for (size_t i = 0; (item = item_at(status, "/outputs", i)); i++)
        print_output(item);
}

static void print_load(struct interval whole) {
    json_object *status = whole.now;
    print_line("jobs      %s of %s active; the device is busy %.0f%% of the time",
               text_at(status, "/engine/jobs"), text_at(status, "/engine/jobs_max"),
               fmin(1e-7 * interval_rate(whole, "/engine/busy_ns"), 100));
    print_line("memory    %s of %s", size_text(count_at(status, "/memory/pool_bytes")).text,
               size_text(count_at(status, "/memory/limit_bytes")).text);
    print_line("clients   %s connected, %s subscribed, %s cut off",
               text_at(status, "/clients/connected"), text_at(status, "/clients/subscribers"),
               text_at(status, "/clients/cut_off"));
    print_line("published %s sent, %s dropped, %s missed by slow subscribers, %s cut off",
               COUNT_AT(status, "/publish/sent"), COUNT_AT(status, "/publish/dropped"),
               COUNT_AT(status, "/publish/skipped"), COUNT_AT(status, "/publish/cut_off"));
    if (value_at(status, "/last_loss"))
        print_line("last loss %s", text_at(status, "/last_loss"));
}

static struct numeral format_number(double value, int decimals) {
    struct numeral out = {"-"};
    if (!isnan(value))
        snprintf(out.text, sizeof out.text, "%.*f", decimals, value);
    return out;
}

/* Formats the columns with which every row begins. */
static struct error rate_columns(const char *name, struct interval interval, const char *count,
                                 const char *latency) {
    struct error row;
    error_set(&row, RATE_COLUMNS, name, format_number(interval_rate(interval, count), 1).text,
              format_number(interval_percentile(interval, latency, 0.5), 2).text,
              format_number(interval_percentile(interval, latency, 0.99), 2).text);
    return row;
}

static void add_loss(struct error *losses, const char *reason, uint64_t count) {
    if (count)
        error_set(losses, "%s%s%s %s", losses->text, *losses->text ? ", " : "", grouped(count).text,
                  reason);
}

static void print_frames(const char *name, struct interval interval) {
    json_object *owner = interval.now, *reasons = value_at(owner, "/losses");
    struct error losses = {""};
    if (json_object_is_type(reasons, json_type_object)) {
        json_object_object_foreach(reasons, reason, count) {
            add_loss(&losses, reason, json_object_get_uint64(count));
        }
    }
    add_loss(&losses, "skipped by the producer", count_at(owner, "/skipped"));
    add_loss(&losses, "without raw", count_at(owner, "/raw_failed"));
    uint64_t waiting = count_at(owner, "/waiting");
    print_line("%s %13s %8s %7s  %s%s",
               rate_columns(name, interval, "/frames/processed", "/latency").text,
               COUNT_AT(owner, "/frames/processed"), grouped(waiting).text,
               grouped(count_at(owner, "/frames/in_flight") - waiting).text,
               *losses.text ? losses.text : "none",
               count_at(owner, "/interleaved") ? "; it has had two producers at once" : "");
}

static void print_client(struct interval client) {
    json_object *now = client.now;
    struct error name;
    if (value_at(now, "/stream")) {
        error_set(&name, "%s %s, from %s", text_at(now, "/number"), text_at(now, "/transport"),
                  text_at(now, "/stream"));
        print_frames(name.text, client);
    }
    if (!value_at(now, "/topic"))
        return;
    struct error losses = {""};
    add_loss(&losses,
             strcmp(text_at(now, "/mode"), "latest") ? "skipped" : "skipped for newer ones",
             count_at(now, "/skipped_results"));
    error_set(&name, "%s %s, to %s", text_at(now, "/number"), text_at(now, "/transport"),
              text_at(now, "/topic"));
    print_line("%s %13s %8s %7s  %s%s",
               rate_columns(name.text, client, "/delivered", "/delivery_latency").text,
               COUNT_AT(now, "/delivered"), COUNT_AT(now, "/backlog"), COUNT_AT(now, "/borrowed"),
               *losses.text ? losses.text : "none",
               json_object_get_boolean(value_at(now, "/holds_up_stream"))
                   ? "; its stream is waiting for it"
                   : "");
}

static void print_heading(const char *what, const char *done, const char *held) {
    putchar('\n');
    print_line(RATE_COLUMNS " %13s %8s %7s  %s", what, "frames/s", "p50 ms", "p99 ms", done,
               "waiting", held, "lost");
}

static void print_status(struct interval whole) {
    print_settings(whole.now);
    print_load(whole);
    print_heading("stream", "processed", "active");
    struct interval item;
    for (size_t i = 0; (item = interval_of_item(whole, "/streams", i, "name")).now; i++)
        print_frames(text_at(item.now, "/name"), item);
    print_frames("(all)", whole);
    for (size_t i = 0; (item = interval_of_item(whole, "/clients/list", i, "number")).now; i++) {
        if (i == 0)
            print_heading("client", "frames", "held");
        print_client(item);
    }
}

static enum exit_status run(const struct arguments *arguments, struct error *error) {
    bool repeats = arguments->given[OPTION_WATCH];
    json_object *before = NULL, *now = NULL;
    enum exit_status status = STATUS_OK;
    if (repeats)
        interrupt_catch();
    for (uint64_t reading = 1;
         !interrupt_count() &&
         !(status = remote_status(arguments->at, arguments->timeout_ms, &now, error));
         reading++) {
        if (repeats && !arguments->given[OPTION_JSON])
            fputs(isatty(STDOUT_FILENO) ? "\033[H\033[2J" : before ? "\n" : "", stdout);
        if (arguments->given[OPTION_JSON])
            print_json(json_text(now));
        else
            print_status(interval_between(before, now));
        json_object_put(before);
        before = now;
        status = flush_output(error) ? STATUS_OK : STATUS_FAILED;
        if (status || !repeats || reading == arguments->count)
            break;
        clock_sleep(0.999);
    }
    json_object_put(before);
    return status;
}

const struct command command_status = {
    .name = "status",
    .summary = "show what a running daemon is doing",
    .operands = "",
    .details = "Prints the daemon's device, endpoints and chains, and counts what happened to\n"
               "every frame. Rates and latencies cover the time since the daemon started or,\n"
               "with --watch, the last second.",
    .options =
        (const struct option_use[]){{OPTION_WATCH},
                                    {OPTION_COUNT, "with --watch, stop after this many updates"},
                                    {OPTION_JSON},
                                    {OPTION_AT},
                                    {OPTION_TIMEOUT},
                                    {0}},
    .run = run,
};
