#include "client/web/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/web/page_number.h"
#include "proto/base/file.h"
#include "proto/files/writer.h"

const char *const side_names[] = {"raw", "result", NULL};

struct snapshot *snapshot_create(const rim_result *const results[SELECTED_MAX],
                                 struct error *error) {
    struct snapshot *snapshot = must(calloc(1, sizeof *snapshot));
    snapshot->references = 1;
    snapshot->number = random_page_number();
    for (size_t i = 0; i < SELECTED_MAX; i++) {
        if (!results[i] || (i >= SIDES && !results[i]->columns))
            continue;
        if (!result_copy_init(&snapshot->copies[i], results[i], error)) {
            snapshot_unref(snapshot);
            return NULL;
        }
        if (result_copy_is_image(&snapshot->copies[i]))
            measurements_compute(&snapshot->copies[i], &snapshot->measurements[i]);
    }
    return snapshot;
}

struct snapshot *snapshot_ref(struct snapshot *snapshot) {
    if (snapshot)
        snapshot->references++;
    return snapshot;
}

void snapshot_unref(struct snapshot *snapshot) {
    if (!snapshot || --snapshot->references)
        return;
    for (size_t i = 0; i < SELECTED_MAX; i++)
        result_copy_clear(&snapshot->copies[i]);
    free(snapshot);
}

int snapshot_save(const struct snapshot *snapshot, enum side side, struct error *error) {
    const struct result_copy *copy = &snapshot->copies[side];
    const char *named = getenv("TMPDIR");
    char *folder = temporary_folder_create(named && *named ? named : P_tmpdir, error);
    if (!folder)
        return -1;
    char *path = text_format("%s/frame.tif", folder);
    struct writer *writer = writer_create(path, false, error);
    bool written =
        writer &&
        writer_write(writer, &copy->header.header.geometry, copy->pixels,
                     copy->header.annotations.packed_width ? NULL : copy->description, error) &&
        writer_publish(writer, error);
    writer_destroy(writer);
    int file = written ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (written && file < 0)
        error_set(error, "cannot read %s: %s", path, strerror(errno));
    unlink(path);
    rmdir(folder);
    free(path);
    free(folder);
    return file;
}
