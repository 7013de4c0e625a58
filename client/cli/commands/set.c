/* rimlight set changes an output's chain, or adds an output, while the daemon runs. */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "client/common/json_lookup.h"
#include "client/common/remote.h"
#include "client/common/terminal.h"

static rim_code send_change(const struct arguments *arguments, const char *text, uint64_t *revision,
                            rim_error *cause) {
    const char *output = *arguments->operands, *streams[OUTPUT_STREAMS_MAX + 1] = {0};
    for (size_t i = 0; i < arguments->streams.count; i++)
        streams[i] = arguments->streams.names[i].text;
    int timeout_ms = remote_change_timeout_ms(arguments);
    return arguments->given[OPTION_NEW]
               ? rim_add(arguments->at, output, text, streams, timeout_ms, revision, cause)
               : rim_set(arguments->at, output, text, timeout_ms, revision, cause);
}

/* Shows the earlier chain, so that a user who replaced it by mistake can set it again. */
static void report(const struct arguments *arguments, json_object *before, uint64_t revision) {
    json_object *output = remote_find(before, "/outputs", *arguments->operands);
    print_line("%s is at revision %" PRIu64, *arguments->operands, revision);
    fflush(stdout);
    if (output)
        say("its chain was: %s", text_at(output, "/chain"));
    for (size_t i = 0; i < arguments->streams.count; i++)
        remote_warn_of_unknown_stream(before, arguments->streams.names[i].text);
}

static enum exit_status run(const struct arguments *arguments, struct error *error) {
    if (arguments->stream && !arguments->given[OPTION_NEW])
        return FAIL_USAGE(error, "--stream needs --new; a change applies to all of an output's "
                                 "streams, so add an output for this stream");
    char *text = text_format("%s", arguments->operands[1]);
    for (int i = 2; i < arguments->operand_count; i++) {
        char *longer = text_format("%s %s", text, arguments->operands[i]);
        free(text);
        text = longer;
    }
    uint64_t revision = 0;
    rim_error cause;
    json_object *before = NULL;
    enum exit_status status = remote_status(arguments->at, arguments->timeout_ms, &before, error);
    if (!status)
        status = remote_outcome(send_change(arguments, text, &revision, &cause), &cause, error);
    if (!status)
        report(arguments, before, revision);
    json_object_put(before);
    free(text);
    return status;
}

const struct command command_set = {
    .name = "set",
    .summary = "change a running daemon's filters, or add an output",
    .operands = "OUTPUT 'CHAIN'|STAGE.OPTION=VALUE...",
    .details = "Gives an output a new chain, or changes options of its current chain, as in\n"
               "`rimlight set main canny.high=99%`. Write STAGE:2 for the second use of a stage.\n"
               "A whole chain uses your own stages and calibrations as their files are now.\n"
               "The change applies between two frames and lasts until the daemon reloads its\n"
               "settings. `rimlight config` prints the changed settings.",
    .options =
        (const struct option_use[]){
            {OPTION_NEW},
            {OPTION_STREAM, "a stream that the new output takes; may be repeated (default: all)"},
            {OPTION_AT},
            CHANGE_TIMEOUT_OPTION,
            {0}},
    .operands_min = 2,
    .operands_max = INT_MAX,
    .run = run,
};
