/* rimlight reload makes a running daemon read its settings again. */
#include <stdlib.h>
#include <string.h>

#include "client/common/remote.h"
#include "client/common/terminal.h"

static enum exit_status run(const struct arguments *arguments, struct error *error) {
    char *report = NULL;
    rim_error cause;
    enum exit_status status = remote_check_reachable(arguments, error);
    if (!status)
        status = remote_outcome(
            rim_reload(arguments->at, remote_change_timeout_ms(arguments), &report, &cause), &cause,
            error);
    for (char *rest = report; rest;)
        print_line("%s", strsep(&rest, "\n"));
    free(report);
    return status;
}

const struct command command_reload = {
    .name = "reload",
    .summary = "make a running daemon read its settings again",
    .operands = "",
    .details =
        "Replaces the outputs with those of the settings. Prints the live changes that this\n"
        "has undone, and the settings that need a restart. If the settings have an error,\n"
        "nothing changes.",
    .options = (const struct option_use[]){{OPTION_AT}, CHANGE_TIMEOUT_OPTION, {0}},
    .run = run,
};
