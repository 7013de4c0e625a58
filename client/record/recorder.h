/* Writes results to a file, or to a numbered series of files. Each frame is whole on disk before
 * the next is begun. One thread only. */
#pragma once

#include <rimlight.h>

#include "proto/files/writer.h"

struct recorder;

/* With `split`, the most bytes of a file, run.tif becomes run-0001.tif and so on. `count` is the
 * most results that will come. Either may be 0 for no limit. Keeps the path, which has passed
 * writer_check_name. Unless `force`, it fails if a file is in the way. */
struct recorder *recorder_create(const char *path, size_t split, uint64_t count, bool force,
                                 struct error *error);

/* Takes NULL. */
void recorder_destroy(struct recorder *recorder);

bool recorder_write(struct recorder *recorder, const rim_result *result, struct error *error);

/* After the last result: fails if the file that was being written has been deleted. */
bool recorder_finish(struct recorder *recorder, struct error *error);

/* Writes a result to any writer, and warns the user when the file's pages begin to differ in size
 * or type. The description may be NULL. */
bool write_result(struct writer *writer, const rim_result *result, const char *description,
                  struct error *error);
