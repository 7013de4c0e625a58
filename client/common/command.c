#include "client/common/command.h"

#include <signal.h>

#include "client/common/terminal.h"

static void print_help(const struct command *command) {
    printf("usage: rimlight %s [OPTION]...%s%s\n\n%s\n\n", command->name,
           *command->operands ? " " : "", command->operands, command->details);
    arguments_print_help(command->options, stdout);
}

static bool check_usage(const struct command *command, const struct arguments *arguments,
                        struct error *error) {
    if (!arguments_check(arguments, command->options, error))
        return false;
    if (arguments->operand_count < command->operands_min)
        return FAIL(error, "%s needs %s", command->name, command->operands);
    if (arguments->operand_count > command->operands_max)
        return FAIL(error, "\"%s\" is one argument too many",
                    arguments->operands[command->operands_max]);
    return true;
}

enum exit_status command_run_with(const struct command *command, const struct arguments *arguments,
                                  struct error *error) {
    if (arguments->given[OPTION_HELP] && !arguments->unknown) {
        print_help(command);
        return STATUS_OK;
    }
    if (!check_usage(command, arguments, error))
        return FAIL_USAGE(error, "%s; see `rimlight %s --help`", error->text, command->name);
    return command->run(arguments, error);
}

int command_main(const struct command *command, int argc, char **argv) {
    /* A closed pipe or a file size limit then makes the write fail, so the program can clean up. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL); /* if it is ignored, waitpid gives no exit status */
    struct error error;
    struct arguments arguments;
    enum exit_status status =
        arguments_parse(argc, argv, &arguments, &error) ? STATUS_OK : STATUS_USAGE;
    if (!status && arguments.given[OPTION_VERSION] && !arguments.unknown)
        puts("rimlight " RIMLIGHT_VERSION);
    else if (!status)
        status = command->name ? command_run_with(command, &arguments, &error)
                               : command->run(&arguments, &error);
    if (!status && !flush_output(&error))
        status = STATUS_FAILED;
    if (status)
        say("%s", error.text);
    return (int)status;
}
