/* rimlight recv: results from a running daemon, to stdout or a file. */
#include <math.h>

#include "client/cli/clock.h"
#include "client/cli/interrupt.h"
#include "client/cli/remote.h"
#include "client/cli/terminal.h"
#include "proto/files/writer.h"
#include "proto/quantity.h"

struct recording {
    const struct arguments *arguments;
    rim_subscriber *subscriber;
    struct writer *writer; /* NULL to print headers */
    uint64_t wanted;       /* 0 for no limit */
    uint64_t received, lost;
    double quiet_until; /* losses are reported once a second */
};

static bool take(struct recording *recording, const rim_result *result, struct error *error) {
    recording->lost += result->lost_before;
    if (result->lost_before && !recording->arguments->given[OPTION_LATEST] &&
        clock_seconds() >= recording->quiet_until) {
        say("%s lost before frame %s; `rimlight status` tells why",
            counted(result->lost_before, "frame").text, grouped(result->frame.number).text);
        recording->quiet_until = clock_seconds() + 1;
    }
    if (!recording->writer) {
        print_json(result->header);
        return flush_output(error);
    }
    struct geometry geometry = result_geometry(result);
    return writer_write(recording->writer, &geometry, result->pixels, error) &&
           writer_publish(recording->writer, error);
}

static bool receive(struct recording *recording, struct error *error) {
    double duration = recording->arguments->duration;
    double deadline = duration ? clock_seconds() + duration : INFINITY;
    while (!interrupt_count() && clock_seconds() < deadline &&
           (!recording->wanted || recording->received < recording->wanted)) {
        const rim_result *result = NULL;
        rim_error cause;
        if (recording->writer)
            progress_show(recording->received, recording->wanted);
        rim_code code =
            rim_subscriber_read(recording->subscriber, INTERRUPT_POLL_MS, &result, &cause);
        if (code == RIM_TIMEOUT)
            continue;
        if (code)
            return FAIL(error, "%s", cause.text);
        bool ok = take(recording, result, error);
        rim_subscriber_release(recording->subscriber, result);
        if (!ok)
            return false;
        recording->received++;
    }
    return true;
}

static bool record(struct recording *recording, const char *topic, struct error *error) {
    const char *path = recording->arguments->output;
    bool latest = recording->arguments->given[OPTION_LATEST];
    interrupt_catch();
    if (path) {
        recording->writer = writer_create(path, recording->arguments->given[OPTION_FORCE], error);
        if (!recording->writer)
            return false;
        if (recording->wanted != 1)
            writer_expect_large(recording->writer);
    }
    say("subscribed to %s", topic);
    bool ok = receive(recording, error);
    progress_end();
    writer_destroy(recording->writer);
    say("received %s; %s %s", counted(recording->received, "frame").text,
        grouped(recording->lost).text, latest ? "skipped" : "lost");
    if (ok && path && !recording->received)
        return FAIL(error,
                    "%s was not written, as %s had no result; `rimlight status` lists the "
                    "streams",
                    path, topic);
    return ok && (latest || !recording->lost ||
                  FAIL(error, "incomplete: %s lost", counted(recording->lost, "frame").text));
}

static enum exit_status run(const struct arguments *arguments, struct error *error) {
    const char *path = arguments->output;
    struct recording recording = {arguments, .wanted = arguments->count};
    if (path && !writer_check_name(path, arguments->count > 1, error))
        return STATUS_USAGE;
    if (path && !writer_check_vacant(path, arguments->given[OPTION_FORCE], error))
        return STATUS_FAILED;
    if (path && !writer_holds_several(path))
        recording.wanted = 1;

    const char *topic = arguments->operand_count ? *arguments->operands : DEFAULT_STREAM;
    rim_mode mode = arguments->given[OPTION_LATEST] ? RIM_LATEST : RIM_ALL;
    rim_error cause;
    rim_code code = rim_subscriber_open(arguments->at, topic, mode, arguments->timeout_ms,
                                        &recording.subscriber, &cause);
    enum exit_status status = remote_outcome(code, &cause, error);
    if (!status && !record(&recording, topic, error))
        status = STATUS_FAILED;
    rim_subscriber_close(recording.subscriber);
    return status;
}

const struct command command_recv = {
    .name = "recv",
    .summary = "receive results from a running daemon",
    .operands = "[STREAM[/OUTPUT]]",
    .details =
        "Prints each result's header as a line of JSON, or writes its pixels to a file: a\n"
        "page each to a TIFF, the first one to other types. The topic is default/main unless\n"
        "you name another. Ctrl-C ends it cleanly.",
    .options = (const struct option_use[]){{OPTION_OUTPUT},
                                           {OPTION_FORCE},
                                           {OPTION_COUNT},
                                           {OPTION_DURATION},
                                           {OPTION_LATEST},
                                           {OPTION_AT},
                                           {OPTION_TIMEOUT},
                                           {0}},
    .operands_max = 1,
    .run = run,
};
