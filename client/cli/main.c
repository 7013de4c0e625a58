/* The `rimlight` program finds the subcommand and runs it. */
#include <stdlib.h>
#include <string.h>

#include "client/common/command.h"
#include "client/common/program.h"
#include "proto/base/words.h"

static const struct command *const commands[] = {
    &command_demo,  &command_run,    &command_send,    &command_recv,   &command_status,
    &command_web,   &command_camera, &command_video,   &command_set,    &command_remove,
    &command_reset, &command_reload, &command_history, &command_config, &command_calibrate,
    &command_bench, &command_doctor, &command_keygen};

static void print_overview(FILE *file) {
    fputs("usage: rimlight COMMAND [OPTION]...\n\n"
          "Sends frames through rimlightd's filters, and receives the results.\n\n",
          file);
    for (size_t i = 0; i < COUNT(commands); i++)
        if (!commands[i]->program)
            fprintf(file, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
    /* The deeper indentation keeps these out of this program's manual page. Each has its own. */
    fputs("\nThese commands need a package of their own:\n", file);
    for (size_t i = 0; i < COUNT(commands); i++)
        if (commands[i]->program)
            fprintf(file, "    %-8s %s (%s)\n", commands[i]->name, commands[i]->summary,
                    commands[i]->program);
    fputs(
        "\n`rimlight COMMAND --help` lists its options; `rimlight --version` prints the version.\n",
        file);
}

static const struct command *find_command(const char *name, struct error *error) {
    struct word_search search = {.word = name};
    for (size_t i = 0; i < COUNT(commands); i++)
        if (word_offer(&search, commands[i]->name))
            return commands[i];
    word_unknown(&search, "command", error);
    return NULL;
}

/* Reports an unknown option when no command is known whose options could be listed. */
static enum exit_status refuse_option(const char *option, struct error *error) {
    return FAIL_USAGE(
        error, "unknown option \"%.64s\"; `rimlight COMMAND --help` lists the options", option);
}

/* Replaces this process by the command's own program. Only that program knows its options, so it
 * also reports an unknown one. */
static enum exit_status forward(const char *program, const struct arguments *arguments,
                                struct error *error) {
    if (arguments->unknown) {
        program_exec((const char *[]){program, arguments->unknown, NULL}, error);
        return STATUS_USAGE;
    }
    const char **words =
                   must(calloc(2 * OPTIONS + 2 + (size_t)arguments->operand_count, sizeof *words)),
               **end = words;
    *end++ = program;
    for (enum option_id id = 1; id < OPTIONS; id++)
        end = arguments_forward(arguments, (struct option_use[]){{id}, {0}}, end);
    *end++ = "--";
    memcpy(end, arguments->operands, sizeof *words * arguments->operand_count);
    program_exec(words, error);
    free(words);
    return STATUS_FAILED;
}

static enum exit_status dispatch(const struct arguments *all, struct error *error) {
    struct arguments arguments = *all;
    if (!arguments.operand_count) {
        if (arguments.unknown)
            return refuse_option(arguments.unknown, error);
        print_overview(arguments.given[OPTION_HELP] ? stdout : stderr);
        return arguments.given[OPTION_HELP] ? STATUS_OK : FAIL_USAGE(error, "name a command");
    }
    const struct command *command = find_command(*arguments.operands++, error);
    arguments.operand_count--;
    if (!command) /* the word may be the value of the unknown option */
        return arguments.unknown ? refuse_option(arguments.unknown, error) : STATUS_USAGE;
    return command->program ? forward(command->program, &arguments, error)
                            : command_run_with(command, &arguments, error);
}

int main(int argc, char **argv) {
    return command_main(&(struct command){.run = dispatch}, argc, argv);
}
