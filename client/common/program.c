#include "client/common/program.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char *find_in(const char *folder, size_t length, const char *name) {
    char path[PATH_MAX];
    struct stat status;
    bool found = length &&
                 snprintf(path, sizeof path, "%.*s/%s", (int)length, folder, name) < PATH_MAX &&
                 stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
    return found ? must(strdup(path)) : NULL;
}

char *program_find(const char *name, struct error *error) {
    char self[PATH_MAX];
    const char *home = realpath("/proc/self/exe", self) ? dirname(self) : "";
    char *path = find_in(home, strlen(home), name);
    for (const char *folder = getenv("PATH"); !path && folder && *folder;) {
        size_t length = strcspn(folder, ":");
        path = find_in(folder, length, name);
        folder += length + (folder[length] == ':');
    }
    if (!path)
        error_set(error, "%s is neither in %s nor on PATH; build or install it", name, home);
    return path;
}

static bool succeeds(const char **command, FILE *output) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(output), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(output), STDERR_FILENO);
    pid_t child = 0;
    int ending = -1;
    if (posix_spawn(&child, *command, &actions, NULL, (char **)command, environ) == 0)
        TEMP_FAILURE_RETRY(waitpid(child, &ending, 0));
    posix_spawn_file_actions_destroy(&actions);
    return ending == 0;
}

char *program_output(const char **command, struct error *error) {
    char *path = program_find(*command, error);
    if (!path)
        return NULL;
    *command = path;
    FILE *output = must(fdopen(memfd_create("output", MFD_CLOEXEC), "w+"));
    bool ok = succeeds(command, output);
    char text[16 * 1024] = "";
    rewind(output);
    size_t size = fread(text, 1, sizeof text - 1, output);
    if (!ok)
        error_set(error, "%.*s", (int)(size ? size - 1 : strlen(path)), size ? text : path);
    fclose(output);
    free(path);
    return ok ? must(strdup(text)) : NULL;
}

void program_exec(const char **command, struct error *error) {
    char *path = program_find(*command, error);
    if (!path)
        return;
    execv(path, (char **)command);
    error_set(error, "cannot run %s: %s; build or install it again", path, strerror(errno));
    free(path);
}
