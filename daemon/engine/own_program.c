#include "daemon/engine/own_program.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The file that the kernel started, whatever has happened to its name since. */
#define STARTED_FILE "/proc/self/exe"

/* Where a loader finds the program in the child. */
#define PROGRAM_FILE "/proc/self/fd/3"
enum { PROGRAM_DESCRIPTOR = 3 };

/* After `ld.so [OPTIONS] PROGRAM`, the kernel has started the loader, and main sees only the words
 * from PROGRAM on. Otherwise the loader has no words. */
static struct {
    char **words;
    size_t count;
    int program;
} loader = {.program = -1};

static char **read_command_line(size_t *count) {
    FILE *file = fopen("/proc/self/cmdline", "re");
    char **words = NULL, *word = NULL;
    for (size_t size = 0; file && getdelim(&word, &size, '\0', file) > 0;) {
        words = must(reallocarray((void *)words, *count + 1, sizeof *words));
        words[(*count)++] = must(strdup(word));
    }
    free(word);
    if (file)
        fclose(file);
    return words;
}

void own_program_find(int argument_count) {
    size_t count = 0;
    loader.words = read_command_line(&count);
    if (argument_count < 1 || count <= (size_t)argument_count)
        return;
    loader.count = count - (size_t)argument_count;
    int program = open(loader.words[loader.count], O_RDONLY | O_CLOEXEC);
    if (program < 0)
        return;
    loader.program = fcntl(program, F_DUPFD_CLOEXEC, PROGRAM_DESCRIPTOR + 1);
    close(program);
}

/* The caller frees the list, but not its words. */
static const char **make_command(const char *argument) {
    const char **command = must(calloc(loader.count + 3, sizeof *command));
    for (size_t i = 0; i < loader.count; i++)
        command[i] = loader.words[i];
    command[loader.count] = loader.count ? PROGRAM_FILE : program_invocation_name;
    command[loader.count + 1] = argument;
    return command;
}

/* Drivers open files that stay open across an exec, so all others are closed by number. */
static int choose_files(posix_spawn_file_actions_t *actions, int input, int output) {
    const int files[] = {input, output, output, [PROGRAM_DESCRIPTOR] = loader.program};
    int count = PROGRAM_DESCRIPTOR + (loader.count > 0), status = 0;
    for (int i = 0; i < count && !status; i++)
        status = posix_spawn_file_actions_adddup2(actions, files[i], i);
    return status ? status : posix_spawn_file_actions_addclosefrom_np(actions, count);
}

static void choose_scheduling(posix_spawnattr_t *attributes) {
    int policy = sched_getscheduler(0);
    bool is_real_time = policy == SCHED_FIFO || policy == SCHED_RR;
    posix_spawnattr_setschedpolicy(attributes, SCHED_OTHER);
    posix_spawnattr_setflags(attributes,
                             POSIX_SPAWN_SETPGROUP | (is_real_time ? POSIX_SPAWN_SETSCHEDULER : 0));
}

bool own_program_spawn(const char *argument, int input, int output, pid_t *child,
                       struct error *error) {
    const char **command = make_command(argument);
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    choose_scheduling(&attributes);
    int status = choose_files(&actions, input, output);
    if (!status)
        status = posix_spawn(child, STARTED_FILE, &actions, &attributes, (char **)command, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    free((void *)command);
    return !status || FAIL(error, "cannot run " STARTED_FILE ": %s", strerror(status));
}
