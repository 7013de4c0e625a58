/* rimlight remove removes an output while the daemon runs. */
#include "client/common/remote.h"
#include "client/common/terminal.h"

static enum exit_status run(const struct arguments *arguments, struct error *error) {
    const char *output = *arguments->operands;
    rim_error cause;
    enum exit_status status = remote_check_reachable(arguments, error);
    if (!status)
        status = remote_outcome(
            rim_remove(arguments->at, output, remote_change_timeout_ms(arguments), &cause), &cause,
            error);
    if (!status)
        print_line("removed the output %s", output);
    return status;
}

const struct command command_remove = {
    .name = "remove",
    .summary = "remove an output from a running daemon",
    .operands = "OUTPUT",
    .details =
        "The output's subscribers get its last results, and then an error that says that it\n"
        "was removed. The change lasts until the daemon reloads its settings.",
    .options = (const struct option_use[]){{OPTION_AT}, CHANGE_TIMEOUT_OPTION, {0}},
    .operands_min = 1,
    .operands_max = 1,
    .run = run,
};
