/* The frames that a command sends: those of files and folders, or the pattern. A file that cannot
 * be read is reported, counted and passed over. One thread at a time. */
#pragma once

#include "client/common/arguments.h"
#include "proto/wire/header.h"

struct source;

/* For the command's usage check: options of the pattern, against `path_count` files. */
bool source_check(const struct arguments *arguments, int path_count, struct error *error);

/* The first `path_count` operands, or the pattern if there are none, in --format and --size. */
struct source *source_create(const struct arguments *arguments, int path_count, bool loop,
                             struct error *error);
void source_destroy(struct source *source);

/* Steps to the next frame, and returns its geometry, which lasts until the next step; or NULL at
 * the end. A file's frame of more than `limit` bytes counts as unreadable. */
const struct geometry *source_next(struct source *source, size_t limit);

/* These are of the current frame. Its number skips one for each unreadable file, so that
 * subscribers learn of the loss. */
const struct geometry *source_geometry(const struct source *source);
uint64_t source_number(const struct source *source);
void source_fill(const struct source *source, void *pixels);

/* The current frame's header, if it is a page of a recording; else NULL. */
const struct header *source_recorded(const struct source *source);

/* Frames in all, as far as can be told yet, or 0 if there is no end. */
uint64_t source_expected(const struct source *source);

/* True until each file was read once. */
bool source_has_unread(const struct source *source);

uint64_t source_unreadable(const struct source *source);

/* Whether the file at `path` is among them. */
bool source_has_file(const struct source *source, const char *path);

/* What the files take on disk. */
uint64_t source_file_bytes(const struct source *source);

/* Puts the file and page of the frame at `position`, counted from 0, in front of `error`. */
void source_prefix_error(const struct source *source, uint64_t position, struct error *error);
