/* Writes results to a file, or to a numbered series of files. Each frame is whole on disk before
 * the next is begun. One thread only. */
#pragma once

#include <rimlight.h>

#include "proto/base.h"

struct recorder;

/* With `split`, the most bytes of a file, run.tif becomes run-0001.tif and so on. Keeps the path,
 * which has passed writer_check_name. Unless `force`, it fails if a file is in the way. */
struct recorder *recorder_create(const char *path, size_t split, bool force, struct error *error);

/* Takes NULL. */
void recorder_destroy(struct recorder *recorder);

bool recorder_write(struct recorder *recorder, const rim_result *result, struct error *error);
