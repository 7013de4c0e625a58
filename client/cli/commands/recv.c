/* rimlight recv receives results from a running daemon, and prints or records them. */
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/recv_scan.h"
#include "client/common/interrupt.h"
#include "client/common/outage.h"
#include "client/common/remote.h"
#include "client/common/terminal.h"
#include "client/record/recorder.h"
#include "client/record/scan.h"
#include "proto/base/clock.h"
#include "proto/base/quantity.h"
#include "proto/files/writer.h"

struct reception {
    const struct arguments *arguments;
    rim_subscriber *subscriber;
    struct recorder *recorder; /* NULL to print headers */
    uint64_t wanted;           /* 0 for no limit */
    bool latest;
    struct outage outage;
    uint64_t received, lost, last_number;
    bool losses_uncertain; /* more frames may have been lost than `lost` says */
    bool cut_off;          /* the daemon disconnected us, and no result has come since */
    double next_report_at; /* losses are reported at most once a second */
};

/* A table's header gets the key "values" with the first row, as in the Python client. */
static void print_header(const rim_result *result) {
    if (!result->columns) {
        print_json(rim_result_header(result));
        return;
    }
    json_object *values = must(json_object_new_object());
    for (int column = 0; result->frame.height && column < (int)result->frame.width; column++) {
        double value = rim_result_value(result, 0, column);
        json_object_object_add(values, result->columns[column],
                               isfinite(value) ? json_object_new_double(value) : NULL);
    }
    char *line = text_format("{\"values\":%s,%s", json_text(values),
                             strchr(rim_result_header(result), '{') + 1);
    print_json(line);
    free(line);
    json_object_put(values);
}

static bool handle_result(struct reception *reception, const rim_result *result,
                          struct error *error) {
    if (result->restarted)
        say("the daemon has restarted before frame %s", grouped(result->frame.number).text);
    /* If the numbers start again, we cannot tell how many frames the old daemon lost. */
    reception->losses_uncertain |=
        result->restarted && result->frame.number <= reception->last_number;
    reception->cut_off = false;
    reception->last_number = result->frame.number;
    reception->lost += result->lost_before;
    if (result->lost_before && !reception->latest && clock_seconds() >= reception->next_report_at) {
        say("%s lost before frame %s; `rimlight status` shows the reason",
            counted(result->lost_before, "frame").text, grouped(result->frame.number).text);
        reception->next_report_at = clock_seconds() + 1;
    }
    if (reception->recorder)
        return recorder_write(reception->recorder, result, error);
    print_header(result);
    return flush_output(error);
}

/* Also returns true if no result came in time. */
static bool read_next(struct reception *reception, struct error *error) {
    const rim_result *result = NULL;
    rim_error cause;
    if (reception->recorder)
        progress_show(reception->received, reception->wanted);
    rim_code code = outage_tolerate(
        &reception->outage,
        rim_subscriber_read(reception->subscriber, INTERRUPT_POLL_MS, &result, &cause), &cause);
    if (code == RIM_CUT_OFF)
        say("%s", cause.text);
    reception->losses_uncertain |= code == RIM_CUT_OFF;
    reception->cut_off |= code == RIM_CUT_OFF;
    if (code)
        return code == RIM_TIMEOUT || code == RIM_CUT_OFF || FAIL(error, "%s", cause.text);
    bool ok = handle_result(reception, result, error);
    reception->received += ok;
    rim_subscriber_release(reception->subscriber, result);
    return ok;
}

static bool has_enough(const struct reception *reception) {
    return reception->wanted && reception->received == reception->wanted;
}

static bool may_continue(const struct reception *reception) {
    return !has_enough(reception) && interrupt_count() < 2;
}

/* Asks the daemon how many results, and how many frames without a result, followed the last result
 * that was read. Both stay 0 if the daemon cannot tell. If the daemon has disconnected us, it can
 * tell only after we have read the results that had arrived and have subscribed again. That may
 * look like a short outage. */
static bool ask_what_remains(struct reception *reception, uint64_t *results, uint64_t *missing,
                             struct error *error) {
    int timeout_ms = reception->arguments->timeout_ms;
    double deadline = clock_seconds() + timeout_ms / 1000.0;
    while (rim_subscriber_behind(reception->subscriber, timeout_ms, results, missing, NULL)) {
        uint64_t received = reception->received;
        reception->losses_uncertain = true;
        if (!may_continue(reception))
            break;
        if (!read_next(reception, error))
            return false;
        if ((reception->received == received && !reception->cut_off) || clock_seconds() > deadline)
            break;
    }
    return true;
}

/* Reads the results that were made before the end, and counts the losses that no result reports. */
static bool read_remaining(struct reception *reception, struct error *error) {
    uint64_t results = 0, missing = 0;
    if (!ask_what_remains(reception, &results, &missing, error))
        return false;
    uint64_t goal = reception->received + results, frames = goal + reception->lost + missing;
    /* The results that were made while we were disconnected will never arrive. */
    bool has_gap = reception->cut_off;
    while (reception->received < goal && may_continue(reception) && !reception->outage.began) {
        uint64_t received = reception->received;
        if (!read_next(reception, error))
            return false;
        has_gap |= reception->cut_off;
        if (has_gap && reception->received == received)
            break;
    }
    reception->losses_uncertain |= reception->received < goal && !has_enough(reception);
    uint64_t known = reception->received + reception->lost;
    if (!has_enough(reception) && frames > known) {
        say("%s lost after the last result; `rimlight status` shows the reason",
            counted(frames - known, "frame").text);
        reception->lost += frames - known;
    }
    return true;
}

static bool receive(struct reception *reception, struct error *error) {
    double duration = reception->arguments->duration;
    double deadline = duration ? clock_seconds() + duration : INFINITY;
    reception->outage = outage_allowed(reception->arguments);
    while (!interrupt_count() && clock_seconds() < deadline && !has_enough(reception))
        if (!read_next(reception, error))
            return false;
    return reception->latest || has_enough(reception) || read_remaining(reception, error);
}

static void say_totals(const struct reception *reception) {
    bool exact = reception->latest || !reception->losses_uncertain;
    say("received %s; %s%s %s", counted(reception->received, "frame").text,
        !exact && reception->lost ? "at least " : "",
        exact || reception->lost ? grouped(reception->lost).text : "an unknown number",
        reception->latest ? "skipped" : "lost");
}

static bool record(struct reception *reception, const char *topic, struct error *error) {
    const char *path = reception->arguments->output;
    say("subscribed to %s", topic);
    bool ok = receive(reception, error);
    progress_end();
    say_totals(reception);
    if (!ok || (reception->recorder && !recorder_finish(reception->recorder, error)))
        return false;
    if (reception->recorder && !reception->received)
        return FAIL(error,
                    "%s was not written, as %s had no result; `rimlight status` lists the streams",
                    is_standard_output(path) ? "the CSV" : path, topic);
    if (!reception->latest && reception->lost)
        return FAIL(error, "incomplete: %s%s lost", reception->losses_uncertain ? "at least " : "",
                    counted(reception->lost, "frame").text);
    return reception->latest || !reception->losses_uncertain ||
           FAIL(error, "frames may be missing, as the connection to the daemon broke");
}

static enum exit_status subscribe(struct reception *reception, const char *topic,
                                  struct error *error) {
    const struct arguments *arguments = reception->arguments;
    rim_error cause;
    rim_mode mode = reception->latest               ? RIM_LATEST
                    : arguments->given[OPTION_SKIP] ? RIM_SKIP
                                                    : RIM_ALL;
    rim_code code = rim_subscriber_open(arguments->at, topic, mode, arguments->timeout_ms,
                                        &reception->subscriber, &cause);
    return remote_outcome(code, &cause, error);
}

/* A subscriber may start before its stream does, so an unknown stream is no error. */
static enum exit_status check_stream(const struct arguments *arguments, const char *text,
                                     struct error *error) {
    struct topic topic;
    if (!topic_parse(text, strlen(text), &topic, error))
        return STATUS_USAGE;
    return remote_check_stream(arguments, topic.stream.text, error);
}

static enum exit_status run(const struct arguments *arguments, struct error *error) {
    const char *path = arguments->output;
    if (path && is_scan_name(path))
        return recv_scan(arguments, error);
    if (arguments->operand_count > 1)
        return FAIL_USAGE(error,
                          "\"%s\" is one argument too many; only an HDF5 file takes several "
                          "topics, as in -o scan.h5",
                          arguments->operands[1]);
    if (arguments->given[OPTION_APPEND] || arguments->point || arguments->compress)
        return FAIL_USAGE(error,
                          "--append, --point and --compress need an HDF5 file, as in -o scan.h5");
    struct reception reception = {arguments, .wanted = arguments->count,
                                  .latest = arguments->given[OPTION_LATEST]};
    if (reception.latest && arguments->given[OPTION_SKIP])
        return FAIL_USAGE(error, "--latest and --skip are two different modes; give only one");
    if (arguments->split && (!path || is_standard_output(path)))
        return FAIL_USAGE(error, "--split applies only to a recording; name its file with -o");
    if (path && !writer_check_name(path, arguments->count > 1 || arguments->split, error))
        return FAIL_USAGE(error, "%s, or in .h5", error->text);
    if (path && !writer_holds_several(path))
        reception.wanted = 1;
    if (path && is_standard_output(path))
        progress_disable_on_terminal();
    interrupt_catch();
    if (path && !(reception.recorder = recorder_create(path, arguments->split, reception.wanted,
                                                       arguments->given[OPTION_FORCE], error)))
        return STATUS_FAILED;

    const char *topic = arguments->operand_count ? *arguments->operands : DEFAULT_STREAM;
    enum exit_status status = check_stream(arguments, topic, error);
    if (!status)
        status = subscribe(&reception, topic, error);
    if (!status && !record(&reception, topic, error))
        status = STATUS_FAILED;
    rim_subscriber_close(reception.subscriber);
    recorder_destroy(reception.recorder);
    return status;
}

const struct command command_recv = {
    .name = "recv",
    .summary = "receive results from a running daemon",
    .operands = "[STREAM[/OUTPUT]]...",
    .details =
        "Prints each result's header as a line of JSON, or with -o records the results. A .tif\n"
        "file gets a page with a header for each image, a .csv file gets the rows of each table,\n"
        "and a .npy file gets either. An .h5 file gets the images and tables of several topics,\n"
        "and --count is of the first. The other types get only the first image. The default\n"
        "topic is default/main. Ctrl-C ends it cleanly. It exits with 0 only if no frame was lost.",
    .options =
        (const struct option_use[]){
            {OPTION_OUTPUT, "the .h5, .tif, .npy, .csv, .png, .pgm or .ppm file; - prints CSV"},
            {OPTION_FORCE},
            {OPTION_APPEND},
            {OPTION_POINT},
            {OPTION_COMPRESS},
            {OPTION_SPLIT},
            {OPTION_COUNT},
            {OPTION_DURATION},
            {OPTION_LATEST},
            {OPTION_SKIP},
            {OPTION_AT},
            {OPTION_TIMEOUT},
            {0}},
    .operands_max = INT_MAX,
    .run = run,
};
