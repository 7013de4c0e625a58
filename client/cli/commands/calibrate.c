/* rimlight calibrate asks the daemon to average raw frames into an image for flatfield. */
#include <stdlib.h>

#include "client/common/remote.h"
#include "client/common/terminal.h"
#include "proto/base/words.h"

enum { DEFAULT_FRAMES = 32 };

static enum exit_status run(const struct arguments *arguments, struct error *error) {
    static const char *const kinds[] = {"dark", "flat", NULL};
    int kind = word_find(*arguments->operands, kinds, "kind of calibration", error);
    const char *stream = arguments->stream ? arguments->stream : DEFAULT_STREAM;
    enum exit_status status =
        kind < 0 ? STATUS_USAGE : remote_check_stream(arguments, stream, error);
    if (status)
        return status;
    char *default_name = text_format("%s-%s", stream, kinds[kind]), *report = NULL;
    uint64_t frames = arguments->count ? arguments->count : DEFAULT_FRAMES;
    say("waiting for %s of %s, %s", counted(frames, "frame").text, stream,
        kind ? "in even light" : "without light");
    rim_error cause;
    rim_code code = rim_calibrate_as(
        arguments->at, arguments->given[OPTION_FORCE] ? "any" : kinds[kind], stream,
        arguments->name ? arguments->name : default_name, frames,
        arguments->given[OPTION_TIMEOUT] ? arguments->timeout_ms : RIM_FOREVER, &report, &cause);
    if (!code)
        say("%s", report);
    free(report);
    free(default_name);
    if (code != RIM_TIMEOUT)
        return remote_outcome(code, &cause, error);
    error_set(
        error,
        "timed out before %s had sent %s; check its camera, and its name in `rimlight status`",
        stream, counted(frames, "frame").text);
    return STATUS_FAILED;
}

const struct command command_calibrate = {
    .name = "calibrate",
    .summary = "average a stream's frames into an image for flatfield",
    .operands = "dark|flat",
    .details = "The daemon averages the stream's next raw frames into NAME.tif in its --state\n"
               "folder, for `flatfield dark=NAME flat=NAME`. Chains that name the file use it\n"
               "immediately. A flat without light is refused. The old file is kept as\n"
               "NAME.previous.tif.",
    .options =
        (const struct option_use[]){
            {OPTION_STREAM},
            {OPTION_FRAMES},
            {OPTION_NAME},
            {OPTION_FORCE, "save the image without checking it"},
            {OPTION_AT},
            {OPTION_TIMEOUT, "how long to wait for the frames (default: until Ctrl-C)"},
            {0}},
    .operands_min = 1,
    .operands_max = 1,
    .run = run,
};
