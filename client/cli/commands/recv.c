/* rimlight recv: results from a running daemon, to stdout or a file. */
#include <math.h>

#include "client/cli/interrupt.h"
#include "client/cli/outage.h"
#include "client/cli/recorder.h"
#include "client/cli/remote.h"
#include "client/cli/terminal.h"
#include "proto/clock.h"
#include "proto/files/writer.h"
#include "proto/quantity.h"

struct reception {
    const struct arguments *arguments;
    rim_subscriber *subscriber;
    struct recorder *recorder; /* NULL to print headers */
    uint64_t wanted;           /* 0 for no limit */
    bool latest;
    uint64_t received, lost;
    bool unsure;        /* frames may be lost that nobody has counted */
    double quiet_until; /* losses are reported once a second */
};

static bool take(struct reception *reception, const rim_result *result, struct error *error) {
    if (result->restarted)
        say("the daemon has restarted before frame %s", grouped(result->frame.number).text);
    reception->lost += result->lost_before;
    if (result->lost_before && !reception->latest && clock_seconds() >= reception->quiet_until) {
        say("%s lost before frame %s; `rimlight status` tells why",
            counted(result->lost_before, "frame").text, grouped(result->frame.number).text);
        reception->quiet_until = clock_seconds() + 1;
    }
    if (reception->recorder)
        return recorder_write(reception->recorder, result, error);
    print_json(rim_result_header(result));
    return flush_output(error);
}

/* No later result will tell of these. */
static void count_last_losses(struct reception *reception) {
    uint64_t lost = 0;
    rim_error cause;
    reception->unsure |=
        rim_subscriber_lost_since(reception->subscriber, reception->arguments->timeout_ms, &lost,
                                  &cause) != RIM_OK;
    reception->lost += lost;
    if (lost)
        say("%s lost after the last result; `rimlight status` tells why",
            counted(lost, "frame").text);
}

static bool receive(struct reception *reception, struct error *error) {
    double duration = reception->arguments->duration;
    double deadline = duration ? clock_seconds() + duration : INFINITY;
    struct outage outage = outage_allowed(reception->arguments);
    while (!interrupt_count() && clock_seconds() < deadline) {
        const rim_result *result = NULL;
        rim_error cause;
        if (reception->recorder)
            progress_show(reception->received, reception->wanted);
        rim_code code = outage_bear(
            &outage, rim_subscriber_read(reception->subscriber, INTERRUPT_POLL_MS, &result, &cause),
            &cause);
        if (code == RIM_CUT_OFF) {
            say("%s", cause.text);
            reception->unsure = true;
        } else if (code && code != RIM_TIMEOUT) {
            return FAIL(error, "%s", cause.text);
        }
        if (code)
            continue;
        bool ok = take(reception, result, error);
        rim_subscriber_release(reception->subscriber, result);
        if (!ok || ++reception->received == reception->wanted)
            return ok;
    }
    if (!reception->latest)
        count_last_losses(reception);
    return true;
}

static bool record(struct reception *reception, const char *topic, struct error *error) {
    say("subscribed to %s", topic);
    bool ok = receive(reception, error);
    progress_end();
    say("received %s; %s %s", counted(reception->received, "frame").text,
        grouped(reception->lost).text, reception->latest ? "skipped" : "lost");
    if (!ok)
        return false;
    if (reception->recorder && !reception->received)
        return FAIL(error,
                    "%s was not written, as %s had no result; `rimlight status` lists the streams",
                    reception->arguments->output, topic);
    if (!reception->latest && reception->lost)
        return FAIL(error, "incomplete: %s lost", counted(reception->lost, "frame").text);
    return !reception->unsure ||
           FAIL(error, "the last frames may be missing, as the connection to the daemon broke");
}

static enum exit_status run(const struct arguments *arguments, struct error *error) {
    const char *path = arguments->output;
    struct reception reception = {arguments, .wanted = arguments->count,
                                  .latest = arguments->given[OPTION_LATEST]};
    if (arguments->split && !path)
        return FAIL_USAGE(error, "--split is for a recording; name one with -o");
    if (path && !writer_check_name(path, arguments->count > 1 || arguments->split, error))
        return STATUS_USAGE;
    if (path && !writer_holds_several(path))
        reception.wanted = 1;
    interrupt_catch();
    if (path && !(reception.recorder = recorder_create(path, arguments->split,
                                                       arguments->given[OPTION_FORCE], error)))
        return STATUS_FAILED;

    const char *topic = arguments->operand_count ? *arguments->operands : DEFAULT_STREAM;
    rim_error cause;
    rim_code code =
        rim_subscriber_open(arguments->at, topic, reception.latest ? RIM_LATEST : RIM_ALL,
                            arguments->timeout_ms, &reception.subscriber, &cause);
    enum exit_status status = remote_outcome(code, &cause, error);
    if (!status && !record(&reception, topic, error))
        status = STATUS_FAILED;
    rim_subscriber_close(reception.subscriber);
    recorder_destroy(reception.recorder);
    return status;
}

const struct command command_recv = {
    .name = "recv",
    .summary = "receive results from a running daemon",
    .operands = "[STREAM[/OUTPUT]]",
    .details =
        "Prints each result's header as a line of JSON, or records the results: a page each,\n"
        "with its header, to a TIFF; the first one to other types. The topic is default/main\n"
        "unless you name another. Ctrl-C ends it cleanly. It exits 0 only if no frame was lost.",
    .options = (const struct option_use[]){{OPTION_OUTPUT},
                                           {OPTION_FORCE},
                                           {OPTION_SPLIT},
                                           {OPTION_COUNT},
                                           {OPTION_DURATION},
                                           {OPTION_LATEST},
                                           {OPTION_AT},
                                           {OPTION_TIMEOUT},
                                           {0}},
    .operands_max = 1,
    .run = run,
};
