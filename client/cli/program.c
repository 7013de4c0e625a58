#include "client/cli/program.h"

#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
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
