/* Writes frames or tables to a file, whose type is chosen by its name. The file has a hidden
 * temporary name until it is published, so that a failure does not damage an existing file. Only
 * one thread may call. */
#pragma once

#include "proto/files/table_record.h"

/* The maximum size of a classic TIFF, less a margin for the last page's directory. A larger file
 * has to be a BigTIFF, which fewer programs open. */
#define CLASSIC_TIFF_BYTES_MAX ((UINT64_C(1) << 32) - (1 << 20))

struct writer;

/* Returns whether the path is "-", which means CSV on standard output. */
bool is_standard_output(const char *path);

/* Checks that the name is of a type that can be written, and can hold `several` frames. */
bool writer_check_name(const char *path, bool several, struct error *error);

/* For these two, the name must have passed writer_check_name. */
bool writer_check_pixel(const char *path, const struct pixel *pixel, struct error *error);
bool writer_holds_several(const char *path);

/* Refuses a path that exists. With `force`, refuses it only if it is not a file. */
bool writer_check_path_is_free(const char *path, bool force, struct error *error);

/* Checks the name and, without `force`, refuses a path that exists. Keeps the pointer. Errors name
 * the file. */
struct writer *writer_create(const char *path, bool force, struct error *error);

/* Makes a random hidden name in the same folder as `path`. The caller frees it. */
char *writer_temporary_name(const char *path);

/* Like writer_create, with a temporary name that the caller has made. Several writers may use one
 * name, one after another. */
struct writer *writer_create_through(const char *path, const char *temporary, bool force,
                                     struct error *error);

/* Removes the file unless it was published. */
void writer_destroy(struct writer *writer);

/* Returns the temporary name, or NULL once the file is published. */
const char *writer_temporary_path(const struct writer *writer);

/* Declares that the file may exceed CLASSIC_TIFF_BYTES_MAX. Call it before the first frame. */
void writer_expect_large(struct writer *writer);

/* Returns false if the file holds only frames of one size and type, and this frame differs from the
 * earlier ones. */
bool writer_can_append(const struct writer *writer, const struct geometry *geometry);

/* The pixels are little-endian and have no padding. Only a TIFF stores the description, which may
 * be NULL. */
bool writer_write(struct writer *writer, const struct geometry *geometry, const void *pixels,
                  const char *description, struct error *error);

/* The same two functions for tables. A file holds only tables that have the same columns and unit.
 * On standard output, a change of either gives an empty line and a new line of names. */
bool writer_can_append_table(const struct writer *writer, const struct table_record *table);
bool writer_write_table(struct writer *writer, const struct table_record *table,
                        struct error *error);

/* Returns the size of the file so far. */
uint64_t writer_size(const struct writer *writer);

/* Returns true if the last frame was the first to differ from the earlier ones in size or type. */
bool writer_became_mixed(const struct writer *writer);

/* Gives the file its final name, if it does not have it yet. More frames may follow. Fails if
 * someone has deleted the file, so call it again after the last frame. */
bool writer_publish(struct writer *writer, struct error *error);

/* Does the same for any open file. Once that has its name, `*temporary` is freed and set to NULL.
 */
bool writer_give_name(int descriptor, char **temporary, const char *path, bool force,
                      struct error *error);
