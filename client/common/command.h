/* A subcommand of `rimlight`. A new one is a file of its own, and a line in main.c's table. */
#pragma once

#include "client/common/arguments.h"

enum exit_status { STATUS_OK, STATUS_FAILED, STATUS_USAGE };

struct command {
    const char *name, *summary;
    const char *operands; /* as the usage line shows them */
    const char *details;  /* a paragraph for --help */
    const struct option_use *options;
    int operands_min, operands_max;

    /* The operands come without the command's name. main prints the error. */
    enum exit_status (*run)(const struct arguments *arguments, struct error *error);
};

extern const struct command command_bench, command_calibrate, command_camera, command_config,
    command_doctor, command_keygen, command_set, command_demo, command_recv, command_run,
    command_send, command_status, command_web;

/* Prints its help, or checks the usage and runs it. */
enum exit_status command_run_with(const struct command *command, const struct arguments *arguments,
                                  struct error *error);

/* All of a program's main(). A command without a name checks its usage itself. */
int command_main(const struct command *command, int argc, char **argv);

/* For `return FAIL_USAGE(error, ...)`. */
#define FAIL_USAGE(...) (error_set(__VA_ARGS__), STATUS_USAGE)
