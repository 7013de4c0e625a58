/* Writes results to a file, or to a numbered series of files. Each image or table is written
 * completely before the next one begins. Only one thread may call. */
#pragma once

#include <rimlight.h>

#include "proto/files/writer.h"

struct recorder;

/* `split` is the maximum size of a file; with it, run.tif becomes run-0001.tif and so on. `count`
 * is the maximum number of results. Either may be 0 for no limit. Keeps `path`, which must have
 * passed writer_check_name. Without `force`, it fails if the file exists. */
struct recorder *recorder_create(const char *path, size_t split, uint64_t count, bool force,
                                 struct error *error);

/* Accepts NULL. */
void recorder_destroy(struct recorder *recorder);

bool recorder_write(struct recorder *recorder, const rim_result *result, struct error *error);

/* Call this after the last result. It fails if the current file has been deleted. */
bool recorder_finish(struct recorder *recorder, struct error *error);

/* Writes an image to any writer, and warns the user when the file's pages begin to differ in size
 * or type. The description may be NULL. */
bool write_image(struct writer *writer, const rim_result *result, const char *description,
                 struct error *error);
