#include "client/record/file_series.h"

#include <dirent.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/common/terminal.h"

/* Refuses the numbered files of an earlier recording, or with `force` deletes them. */
static bool check_earlier_parts(const char *path, bool force, struct error *error) {
    char *copy = must(strdup(path));
    DIR *folder = opendir(dirname(copy));
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path,
               *dot = strrchr(name, '.');
    size_t stem = (size_t)(dot - name);
    bool is_free = true;
    for (const struct dirent *file = NULL; is_free && folder && (file = readdir(folder));) {
        if (strncmp(file->d_name, name, stem) != 0 || file->d_name[stem] != '-')
            continue;
        const char *number = file->d_name + stem + 1;
        size_t digits = strspn(number, "0123456789");
        is_free = digits < 4 || strcmp(number + digits, dot) != 0 ||
                  (force && unlinkat(dirfd(folder), file->d_name, 0) == 0) ||
                  FAIL(error, "%s exists; choose another name, or pass --force to replace it",
                       file->d_name);
    }
    if (folder)
        closedir(folder);
    free(copy);
    return is_free;
}

bool file_series_check(const struct file_series *series, struct error *error) {
    return !series->numbers_first || series->force ||
           check_earlier_parts(series->path, false, error);
}

bool file_series_remove_old(const struct file_series *series, struct error *error) {
    if (!series->force || series->part > 1)
        return true;
    if (!series->numbers_first && !check_earlier_parts(series->path, false, error))
        say("the numbered files beside %s are not replaced, and are not part of this recording",
            series->path);
    return !series->numbers_first || check_earlier_parts(series->path, true, error);
}

/* A running recording must not stop because an old file has the next name. */
const char *file_series_next(struct file_series *series) {
    const char *path = series->path, *dot = strrchr(path, '.');
    do {
        free(series->current);
        series->current =
            ++series->part == 1 && !series->numbers_first
                ? must(strdup(path))
                : text_format("%.*s-%04u%s", (int)(dot - path), path, series->part, dot);
    } while (series->part > 1 && access(series->current, F_OK) == 0);
    return series->current;
}

void file_series_clear(struct file_series *series) {
    free(series->current);
    series->current = NULL;
}
