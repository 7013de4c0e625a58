/* Writes frames to an image file, whose type is found from its name. The file grows under a hidden
 * name until it is published, so that a failure spoils no earlier file. One thread only. */
#pragma once

#include "proto/geometry.h"

struct writer;

/* Checks that the name is of a type that can be written, and can hold `several` frames. */
bool writer_check_name(const char *path, bool several, struct error *error);

/* Of a name that has passed that check. */
bool writer_holds_several(const char *path);

/* Checks the name and, without `force`, refuses a path that exists. Keeps the pointer. Errors name
 * the file. */
struct writer *writer_create(const char *path, bool force, struct error *error);

/* Removes the file unless it was published. */
void writer_destroy(struct writer *writer);

/* Before the first frame: says that the file may grow past 4 GiB. */
void writer_expect_large(struct writer *writer);

/* The pixels are tight and little-endian. Only a TIFF keeps the description, which may be NULL. */
bool writer_write(struct writer *writer, const struct geometry *geometry, const void *pixels,
                  const char *description, struct error *error);

/* Gives the file its name, if it has none yet. More frames may follow. */
bool writer_publish(struct writer *writer, struct error *error);
