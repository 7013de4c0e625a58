/* A subcommand of `rimlight`. To add one, write a file in client/cli/commands, declare the command
 * here, and add it to the table in client/cli/main.c. */
#pragma once

#include "client/common/arguments.h"

enum exit_status { STATUS_OK, STATUS_FAILED, STATUS_USAGE };

struct command {
    const char *name, *summary;
    const char *operands; /* as the usage line shows them */
    const char *details;  /* a paragraph for --help */
    const struct option_use *options;
    int operands_min, operands_max;

    /* The operands do not include the command's name. The caller prints the error. */
    enum exit_status (*run)(const struct arguments *arguments, struct error *error);

    /* If a separate program does the work, its name. Only `name` and `summary` are then needed. */
    const char *program;
};

extern const struct command command_bench, command_calibrate, command_camera, command_config,
    command_doctor, command_keygen, command_set, command_demo, command_recv, command_run,
    command_send, command_status, command_web, command_remove, command_reset, command_reload,
    command_history, command_video;

/* Prints the command's help, or checks the usage and runs the command. */
enum exit_status command_run_with(const struct command *command, const struct arguments *arguments,
                                  struct error *error);

/* Does all the work of a program's main(). A command without a name must check its own usage. */
int command_main(const struct command *command, int argc, char **argv);

/* For `return FAIL_USAGE(error, ...)`. */
#define FAIL_USAGE(...) (error_set(__VA_ARGS__), STATUS_USAGE)
