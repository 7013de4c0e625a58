/* rimlight reset makes the stages of an output forget earlier frames. */
#include <stdlib.h>

#include "client/common/remote.h"
#include "client/common/terminal.h"

/* `stream` is NULL for all streams. */
static enum exit_status reset(const struct arguments *arguments, const char *stream,
                              struct error *error) {
    char *report = NULL;
    rim_error cause;
    rim_code code = rim_reset(arguments->at, *arguments->operands, stream,
                              remote_change_timeout_ms(arguments), &report, &cause);
    if (!code)
        print_line("%s", report);
    free(report);
    return remote_outcome(code, &cause, error);
}

static enum exit_status run(const struct arguments *arguments, struct error *error) {
    enum exit_status status = remote_check_reachable(arguments, error);
    if (!status && !arguments->streams.count)
        return reset(arguments, NULL, error);
    for (size_t i = 0; !status && i < arguments->streams.count; i++)
        status = reset(arguments, arguments->streams.names[i].text, error);
    return status;
}

const struct command command_reset = {
    .name = "reset",
    .summary = "make an output's stages forget earlier frames",
    .operands = "OUTPUT",
    .details = "Stages such as average, smooth and background start again with the next frame.\n"
               "The chain and its revision stay the same.",
    .options =
        (const struct option_use[]){
            {OPTION_STREAM, "reset only this stream; may be repeated (default: all)"},
            {OPTION_AT},
            CHANGE_TIMEOUT_OPTION,
            {0}},
    .operands_min = 1,
    .operands_max = 1,
    .run = run,
};
