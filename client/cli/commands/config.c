/* rimlight config prints a running daemon's settings. */
#include <stdlib.h>

#include "client/common/remote.h"

static enum exit_status run(const struct arguments *arguments, struct error *error) {
    char *text = NULL;
    rim_error cause;
    rim_code code = rim_config(arguments->at, arguments->timeout_ms, &text, &cause);
    if (!code)
        fputs(text, stdout);
    free(text);
    return remote_outcome(code, &cause, error);
}

const struct command command_config = {
    .name = "config",
    .summary = "print a running daemon's settings",
    .operands = "",
    .details = "Prints a settings file for `rimlightd --config`, with the chains as they are now.",
    .options = (const struct option_use[]){{OPTION_AT}, {OPTION_TIMEOUT}, {0}},
    .run = run,
};
