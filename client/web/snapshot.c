#include "client/web/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proto/files/writer.h"

const char *const side_names[] = {"raw", "result", NULL};

struct snapshot *snapshot_create(const rim_result *const results[SIDES], struct error *error) {
    struct snapshot *snapshot = must(calloc(1, sizeof *snapshot));
    snapshot->users = 1;
    snapshot->number =
        (uint64_t)arc4random() << 20 | arc4random() >> 12 | 1; /* exact in a browser */
    for (enum side side = 0; side < SIDES; side++) {
        if (!results[side])
            continue;
        if (!plane_copy(&snapshot->planes[side], results[side], error)) {
            snapshot_leave(snapshot);
            return NULL;
        }
        measures_take(&snapshot->planes[side], &snapshot->measures[side]);
    }
    return snapshot;
}

struct snapshot *snapshot_share(struct snapshot *snapshot) {
    if (snapshot)
        snapshot->users++;
    return snapshot;
}

void snapshot_leave(struct snapshot *snapshot) {
    if (!snapshot || --snapshot->users)
        return;
    for (enum side side = 0; side < SIDES; side++)
        plane_clear(&snapshot->planes[side]);
    free(snapshot);
}

int snapshot_save(const struct snapshot *snapshot, enum side side, struct error *error) {
    const struct plane *plane = &snapshot->planes[side];
    char folder[] = P_tmpdir "/rimlight-XXXXXX";
    if (!mkdtemp(folder)) {
        error_set(error, "cannot make a folder in " P_tmpdir ": %s", strerror(errno));
        return -1;
    }
    char *path = text_format("%s/frame.tif", folder);
    struct writer *writer = writer_create(path, false, error);
    bool written =
        writer &&
        writer_write(writer, &plane->header.header.geometry, plane->pixels,
                     plane->header.annotations.packed_width ? NULL : plane->description, error) &&
        writer_publish(writer, error);
    writer_destroy(writer);
    int file = written ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (written && file < 0)
        error_set(error, "cannot read %s: %s", path, strerror(errno));
    unlink(path);
    rmdir(folder);
    free(path);
    return file;
}
