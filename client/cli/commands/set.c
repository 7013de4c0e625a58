/* rimlight set changes an output's chain while the daemon runs. */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "client/common/remote.h"
#include "client/common/terminal.h"

enum { COMPILING_MS = 120 * 1000 };

static enum exit_status run(const struct arguments *arguments, struct error *error) {
    char *text = text_format("%s", arguments->operands[1]);
    for (int i = 2; i < arguments->operand_count; i++) {
        char *longer = text_format("%s %s", text, arguments->operands[i]);
        free(text);
        text = longer;
    }
    uint64_t revision = 0;
    rim_error cause;
    enum exit_status status = remote_check_reachable(arguments, error);
    if (!status)
        status = remote_outcome(
            rim_set(arguments->at, *arguments->operands, text,
                    arguments->given[OPTION_TIMEOUT] ? arguments->timeout_ms : COMPILING_MS,
                    &revision, &cause),
            &cause, error);
    if (!status)
        print_line("%s is at revision %" PRIu64, *arguments->operands, revision);
    free(text);
    return status;
}

const struct command command_set = {
    .name = "set",
    .summary = "change a running daemon's filters",
    .operands = "OUTPUT 'CHAIN'|STAGE.OPTION=VALUE...",
    .details = "Gives an output a new chain, or changes options of its current chain, as in\n"
               "`rimlight set main canny.high=99%`. Write STAGE:2 for the second use of a stage.\n"
               "The change applies between two frames and lasts until the daemon reloads its\n"
               "settings. `rimlight config` prints the changed settings.",
    .options =
        (const struct option_use[]){
            {OPTION_AT},
            {OPTION_TIMEOUT, "how long to wait (default: 5s, and 2min for compiling)"},
            {0}},
    .operands_min = 2,
    .operands_max = INT_MAX,
    .run = run,
};
