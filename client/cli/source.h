/* Provides a command's input frames, from files and folders or from the test pattern. A file that
 * cannot be read is reported, counted and skipped. One thread at a time may call. */
#pragma once

#include "client/common/arguments.h"
#include "proto/wire/header.h"

struct source;

/* Checks that the pattern's options are valid, and are not combined with files. */
bool source_check(const struct arguments *arguments, int path_count, struct error *error);

/* Reads the first `path_count` operands, or draws the pattern if there are none. Applies --format
 * and --size. */
struct source *source_create(const struct arguments *arguments, int path_count, bool loop,
                             struct error *error);
void source_destroy(struct source *source);

/* Moves to the next frame and returns its geometry, which is valid until the next call. Returns
 * NULL at the end. A file with a frame of more than `limit` bytes counts as unreadable. */
const struct geometry *source_next(struct source *source, size_t limit);

/* These describe the current frame. One number is skipped for each unreadable file, so that
 * subscribers see the loss. */
const struct geometry *source_geometry(const struct source *source);
uint64_t source_number(const struct source *source);
void source_fill(const struct source *source, void *pixels);

/* Returns the current frame's header if the frame is a page of a recording, and otherwise NULL. */
const struct header *source_recorded(const struct source *source);

/* Estimates the total number of frames. Returns 0 if the source never ends. */
uint64_t source_expected(const struct source *source);

/* Returns true until each file has been read once. */
bool source_has_unread(const struct source *source);

uint64_t source_unreadable(const struct source *source);

/* Returns whether the file at `path` is one of the source's files. */
bool source_has_file(const struct source *source, const char *path);

/* Returns the total size of the files. */
uint64_t source_file_bytes(const struct source *source);

/* Puts the file and page of the frame at `position`, counted from 0, in front of `error`. */
void source_prefix_error(const struct source *source, uint64_t position, struct error *error);
