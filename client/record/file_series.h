/* Names the files of a recording: run.tif, run-0002.tif and so on. Only one thread may call. */
#pragma once

#include "proto/base/base.h"

/* Start with the first three fields set. */
struct file_series {
    const char *path;   /* it has an extension, unless there is only one file and no `force` */
    bool numbers_first; /* the first file is run-0001.tif */
    bool force;
    unsigned part;
    char *current;
};

/* Without `force`, refuses the numbered files of an earlier recording with this name, if the first
 * file is numbered too. Otherwise a long recording could be mixed with them. */
bool file_series_check(const struct file_series *series, struct error *error);

/* With `force`, deletes those files. Call it just before the first result is written. */
bool file_series_remove_old(const struct file_series *series, struct error *error);

/* Moves on to the next file, and returns `current`. */
const char *file_series_next(struct file_series *series);

void file_series_clear(struct file_series *series);
