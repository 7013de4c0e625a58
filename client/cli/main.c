/* rimlight: finds the command, runs it, and reports how it ended. */
#include <signal.h>

#include "client/cli/command.h"
#include "client/cli/terminal.h"
#include "proto/words.h"

static const struct command *const commands[] = {
    &command_demo,   &command_run,    &command_send,   &command_recv,
    &command_status, &command_set,    &command_config, &command_calibrate,
    &command_bench,  &command_doctor, &command_keygen};

static void print_overview(FILE *file) {
    fputs("usage: rimlight COMMAND [OPTION]...\n\n"
          "Sends frames through rimlightd's filters, and receives the results.\n\n",
          file);
    for (size_t i = 0; i < COUNT(commands); i++)
        fprintf(file, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
    fputs(
        "\n`rimlight COMMAND --help` lists its options; `rimlight --version` prints the version.\n",
        file);
}

static void print_help(const struct command *command) {
    printf("usage: rimlight %s [OPTION]...%s%s\n\n%s\n\n", command->name,
           *command->operands ? " " : "", command->operands, command->details);
    arguments_print_help(command->options, stdout);
}

static const struct command *find_command(const char *name, struct error *error) {
    struct word_search search = {.word = name};
    for (size_t i = 0; i < COUNT(commands); i++)
        if (word_offer(&search, commands[i]->name))
            return commands[i];
    word_unknown(&search, "command", error);
    return NULL;
}

static bool check_usage(const struct command *command, const struct arguments *arguments,
                        struct error *error) {
    if (arguments->operand_count < command->operands_min)
        return FAIL(error, "%s needs %s", command->name, command->operands);
    if (arguments->operand_count > command->operands_max)
        return FAIL(error, "\"%s\" is one argument too many",
                    arguments->operands[command->operands_max]);
    return arguments_check(arguments, command->options, error);
}

static enum exit_status dispatch(struct arguments *arguments, struct error *error) {
    if (arguments->given[OPTION_VERSION]) {
        puts("rimlight " RIMLIGHT_VERSION);
        return STATUS_OK;
    }
    bool help = arguments->given[OPTION_HELP];
    if (!arguments->operand_count) {
        print_overview(help ? stdout : stderr);
        return help ? STATUS_OK : FAIL_USAGE(error, "name a command");
    }
    const struct command *command = find_command(*arguments->operands++, error);
    arguments->operand_count--;
    if (!command)
        return STATUS_USAGE;
    if (help) {
        print_help(command);
        return STATUS_OK;
    }
    if (!check_usage(command, arguments, error))
        return FAIL_USAGE(error, "%s; see `rimlight %s --help`", error->text, command->name);
    return command->run(arguments, error);
}

int main(int argc, char **argv) {
    /* A closed pipe or a file size limit is then an error of the write, and we clean up. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    struct error error;
    struct arguments arguments;
    enum exit_status status = arguments_parse(argc, argv, &arguments, &error)
                                  ? dispatch(&arguments, &error)
                                  : STATUS_USAGE;
    if (!status && !flush_output(&error))
        status = STATUS_FAILED;
    if (status)
        say("%s", error.text);
    return (int)status;
}
