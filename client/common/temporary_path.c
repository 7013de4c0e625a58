#include "client/common/temporary_path.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

struct temporary_path {
    pid_t pid;
    int pipe; /* nothing is written to it: the child waits for it to close */
};

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

static _Noreturn void remove_when_parent_exits(const int ends[2], const char *path) {
    setsid(); /* so that a signal to the command's process group does not reach it */
    close(ends[1]);
    dup2(ends[0], STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    char nothing = 0;
    TEMP_FAILURE_RETRY(read(STDIN_FILENO, &nothing, 1));
    nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    _exit(EXIT_SUCCESS);
}

struct temporary_path *temporary_path_create(const char *path, struct error *error) {
    int ends[2] = {-1, -1};
    pid_t pid = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (pid == 0)
        remove_when_parent_exits(ends, path);
    if (pid < 0)
        error_set(error, "cannot start a process: %s; check `ulimit -u` and `ulimit -n`",
                  strerror(errno));
    close(ends[0]);
    if (pid < 0) {
        close(ends[1]);
        return NULL;
    }
    struct temporary_path *temporary = must(malloc(sizeof *temporary));
    *temporary = (struct temporary_path){pid, ends[1]};
    return temporary;
}

void temporary_path_destroy(struct temporary_path *temporary) {
    if (!temporary)
        return;
    close(temporary->pipe);
    TEMP_FAILURE_RETRY(waitpid(temporary->pid, NULL, 0));
    free(temporary);
}
