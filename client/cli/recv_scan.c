#include "client/cli/recv_scan.h"

#include <math.h>
#include <stdlib.h>

#include "client/common/interrupt.h"
#include "client/common/terminal.h"
#include "client/record/scan.h"
#include "proto/base/clock.h"
#include "proto/base/quantity.h"

struct limits {
    uint64_t count;
    double deadline;
};

static int check_stop(void *context, uint64_t results) {
    const struct limits *limits = context;
    progress_show(results, limits->count);
    return interrupt_count() ? interrupt_count() : clock_seconds() >= limits->deadline;
}

static bool report(const struct scan *scan, const struct point_outcome *outcome,
                   struct error *error) {
    const struct nexus_settings *settings = scan_settings(scan);
    const char *at_least = outcome->losses_uncertain ? "at least " : "";
    uint64_t lost = 0, results = 0;
    for (size_t i = 0; i < settings->topic_count; i++) {
        const struct point_counts *counts = &outcome->counts[i];
        say("received %s of %s/%s; %s%s lost", counted(counts->results, "frame").text,
            settings->topics[i].stream.text, settings->topics[i].output.text, at_least,
            grouped(counts->lost).text);
        lost += counts->lost;
        results += counts->results;
    }
    if (*outcome->failure.text)
        return FAIL(error, "%s", outcome->failure.text);
    if (!results)
        return FAIL(error,
                    "nothing was written to %s, as no result came; `rimlight status` lists "
                    "the streams",
                    scan_path(scan));
    if (lost)
        return FAIL(error, "incomplete: %s%s lost; `rimlight status` shows the reason", at_least,
                    counted(lost, "result").text);
    for (size_t i = 0; i < settings->topic_count; i++)
        if (!outcome->counts[i].results)
            return FAIL(error,
                        "incomplete: %s/%s gave no result; `rimlight status` lists the streams",
                        settings->topics[i].stream.text, settings->topics[i].output.text);
    return !outcome->losses_uncertain ||
           FAIL(error, "frames may be missing, as the connection to the daemon broke");
}

static bool record(struct scan *scan, const struct arguments *arguments, struct error *error) {
    const struct nexus_settings *settings = scan_settings(scan);
    for (size_t i = 0; i < settings->topic_count; i++)
        say("subscribed to %s/%s", settings->topics[i].stream.text,
            settings->topics[i].output.text);
    struct limits limits = {arguments->count,
                            arguments->duration ? clock_seconds() + arguments->duration : INFINITY};
    struct point_outcome outcome;
    struct error later;
    bool ok = scan_record_point(scan, check_stop, &limits, &outcome, error);
    progress_end();
    return report(scan, &outcome, ok ? error : &later) && ok;
}

enum exit_status recv_scan(const struct arguments *arguments, struct error *error) {
    if (arguments->given[OPTION_LATEST])
        return FAIL_USAGE(error, "an HDF5 recording takes every frame; use --skip in place of "
                                 "--latest if it must not slow the stream");
    char *point = scan_parse_point(arguments->point ? arguments->point : "{}", error);
    if (!point)
        return STATUS_USAGE;
    interrupt_catch();
    struct scan *scan = NULL;
    enum exit_status status = scan_create(arguments, &scan, error);
    if (!status)
        status = scan_begin_point(scan, arguments->count, point, error);
    if (!status && !record(scan, arguments, error))
        status = STATUS_FAILED;
    struct error cause;
    if (!scan_close(scan, &cause)) {
        if (status)
            say("%s", error->text);
        *error = cause;
        status = STATUS_FAILED;
    }
    free(point);
    return status;
}
