/* Provides a command's input frames, from files and folders or from the test pattern. A file that
 * cannot be read is reported, counted and skipped. One thread at a time may call. */
#pragma once

#include <rimlight.h>

#include "client/common/arguments.h"
#include "proto/files/listing.h"
#include "proto/value/geometry.h"

struct source;

/* Checks that the pattern's options are valid, and are not combined with files. */
bool source_check(const struct arguments *arguments, int path_count, struct error *error);

/* Reads the first `path_count` operands, or draws the pattern if there are none. Applies --format,
 * --dataset, --size and the choice of a scene. */
struct source *source_create(const struct arguments *arguments, int path_count, bool loop,
                             struct error *error);
void source_destroy(struct source *source);

/* Moves to the next frame and returns its geometry, which is valid until the next call. Returns
 * NULL at the end. A file with a frame of more than `limit` bytes counts as unreadable. */
const struct geometry *source_next(struct source *source, size_t limit);

/* These give the current frame's geometry, and copy its pixels. */
const struct geometry *source_geometry(const struct source *source);
void source_fill(const struct source *source, void *pixels);

/* Returns the current frame's pixels without copying them. The source must be of files. */
const void *source_pixels(const struct source *source);

/* Describes the current frame. With `replays`, a page of a recording keeps its number, time and
 * meta. Other frames get the current time and consecutive numbers, except that one number is
 * skipped for each unreadable file, so that subscribers see the loss. The text is valid until the
 * next frame. */
rim_frame source_describe(const struct source *source, bool replays);

/* Where a frame of a file came from. */
struct frame_origin {
    uint64_t position;     /* the number of frames before it */
    size_t file;           /* an index into source_files */
    bool file_has_several; /* it is not the file's only frame */
    bool is_recorded;      /* it is a page of a recording */
};
struct frame_origin source_origin(const struct source *source);

/* Estimates the total number of frames. Returns 0 if the source never ends. */
uint64_t source_expected(const struct source *source);

/* Returns true until each file has been read once. */
bool source_has_unread(const struct source *source);

uint64_t source_unreadable(const struct source *source);

const struct listing *source_files(const struct source *source);

/* Puts the file and page of the frame at `position`, counted from 0, in front of `error`. */
void source_prefix_error(const struct source *source, uint64_t position, struct error *error);
