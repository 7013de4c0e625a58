/* rimlight bench runs `rimlightd --bench`, which does the work. */
#include "client/common/command.h"
#include "client/common/program.h"

static const struct option_use options[] = {
    {OPTION_CHAIN},
    {OPTION_SIZE, "the size of the frames (default: 1480x1552)"},
    {OPTION_FORMAT, "the frames' GenICam format (default: Mono16)"},
    {OPTION_DEVICE},
    {OPTION_STAGES},
    {OPTION_STATE},
    {OPTION_RETUNE},
    {OPTION_SPIN},
    {0}};

static enum exit_status run(const struct arguments *arguments, struct error *error) {
    const char *command[2 * OPTIONS] = {"rimlightd", "--bench"};
    arguments_forward(arguments, options, command + 2);
    program_exec(command, error);
    return STATUS_FAILED;
}

const struct command command_bench = {
    .name = "bench",
    .summary = "tune a chain for this machine, and show how fast it runs",
    .operands = "",
    .details = "Times each pass, the upload and the download, names the bottleneck, and measures\n"
               "the latency. The first run for a chain also tunes it, which takes about a minute.\n"
               "Daemons then use that tuning.",
    .options = options,
    .run = run,
};
