#include "client/cli/recorder.h"

#include <dirent.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/cli/remote.h"
#include "client/cli/terminal.h"
#include "proto/files/recording.h"
#include "proto/files/writer.h"

enum {
    PAGES_MAX = 1000 * 1000, /* libtiff takes few more */
    PAGE_OVERHEAD = 512,
};

struct recorder {
    const char *path;
    size_t split;
    bool force;
    unsigned part;
    char *part_path;
    struct writer *writer;
    size_t pages, bytes; /* of this part */
};

static char *name_part(const struct recorder *recorder) {
    const char *path = recorder->path, *dot = strrchr(path, '.');
    if (!recorder->split && recorder->part == 1)
        return must(strdup(path));
    return text_format("%.*s-%04u%s", (int)(dot - path), path, recorder->part, dot);
}

static bool begin_part(struct recorder *recorder, struct error *error) {
    writer_destroy(recorder->writer);
    free(recorder->part_path);
    recorder->part++;
    recorder->part_path = name_part(recorder);
    recorder->pages = recorder->bytes = 0;
    recorder->writer = writer_create(recorder->part_path, recorder->force, error);
    if (recorder->writer)
        writer_expect_large(recorder->writer);
    return recorder->writer;
}

/* So that a night's run neither ends at an earlier run's part, nor mixes with them. */
static bool clear_series(const char *path, bool force, struct error *error) {
    char *copy = must(strdup(path));
    DIR *folder = opendir(dirname(copy));
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path,
               *dot = strrchr(name, '.');
    size_t stem = (size_t)(dot - name);
    bool vacant = true;
    for (const struct dirent *file = NULL; vacant && folder && (file = readdir(folder));) {
        if (strncmp(file->d_name, name, stem) != 0 || file->d_name[stem] != '-')
            continue;
        const char *number = file->d_name + stem + 1;
        size_t digits = strspn(number, "0123456789");
        vacant = digits < 4 || strcmp(number + digits, dot) != 0 ||
                 (force && unlinkat(dirfd(folder), file->d_name, 0) == 0) ||
                 FAIL(error, "%s exists; choose another name, or pass --force to replace it",
                      file->d_name);
    }
    if (folder)
        closedir(folder);
    free(copy);
    return vacant;
}

struct recorder *recorder_create(const char *path, size_t split, bool force, struct error *error) {
    struct recorder *recorder = must(malloc(sizeof *recorder));
    *recorder = (struct recorder){path, split, force};
    if ((!split || force || clear_series(path, false, error)) && begin_part(recorder, error))
        return recorder;
    recorder_destroy(recorder);
    return NULL;
}

void recorder_destroy(struct recorder *recorder) {
    if (!recorder)
        return;
    writer_destroy(recorder->writer);
    free(recorder->part_path);
    free(recorder);
}

bool recorder_write(struct recorder *recorder, const rim_result *result, struct error *error) {
    if (recorder->split && recorder->force && recorder->part == 1 && !recorder->pages &&
        !clear_series(recorder->path, true, error))
        return false;
    char *description = recording_describe(rim_result_header(result), result->chain);
    size_t bytes = result->size + strlen(description) + PAGE_OVERHEAD;
    bool full = recorder->pages == PAGES_MAX ||
                (recorder->split && recorder->pages && recorder->bytes + bytes > recorder->split);
    struct geometry geometry = result_geometry(result);
    bool ok = (!full || begin_part(recorder, error)) &&
              writer_write(recorder->writer, &geometry, result->pixels, description, error) &&
              writer_publish(recorder->writer, error);
    if (ok && full)
        say("going on in %s", recorder->part_path);
    recorder->pages++;
    recorder->bytes += bytes;
    free(description);
    return ok;
}
