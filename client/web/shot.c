#include "client/web/shot.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proto/files/writer.h"

const char *const side_names[] = {"raw", "result", NULL};

struct shot *shot_create(const rim_result *const results[SIDES], struct error *error) {
    struct shot *shot = must(calloc(1, sizeof *shot));
    shot->users = 1;
    shot->number = (uint64_t)arc4random() << 20 | arc4random() >> 12 | 1; /* exact in a browser */
    for (enum side side = 0; side < SIDES; side++) {
        if (!results[side])
            continue;
        if (!plane_copy(&shot->planes[side], results[side], error)) {
            shot_leave(shot);
            return NULL;
        }
        measures_take(&shot->planes[side], &shot->measures[side]);
    }
    return shot;
}

struct shot *shot_share(struct shot *shot) {
    if (shot)
        shot->users++;
    return shot;
}

void shot_leave(struct shot *shot) {
    if (!shot || --shot->users)
        return;
    for (enum side side = 0; side < SIDES; side++)
        plane_clear(&shot->planes[side]);
    free(shot);
}

int shot_save(const struct shot *shot, enum side side, struct error *error) {
    const struct plane *plane = &shot->planes[side];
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
                     plane->header.notes.packed_width ? NULL : plane->description, error) &&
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
