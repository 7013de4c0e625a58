/* What the user sees: data on stdout, and messages and progress on stderr. Text from files and
 * peers is made printable on the way. Any thread may call. */
#pragma once

#include "proto/base/base.h"

/* One line on stderr. */
void say(const char *format, ...) PRINTF(1);

/* One line on stdout. */
void print_line(const char *format, ...) PRINTF(1);

/* JSON of any length, as one line on stdout. */
void print_json(const char *json);

/* Fails if anything printed so far could not be written. */
bool flush_output(struct error *error);

/* Redraws a line on stderr if that is a terminal, and the work has taken a moment. Cheap enough for
 * every frame. `total` is 0 if it is not known. */
void progress_show(uint64_t done, uint64_t total);

/* Wipes the line. The next progress_show begins new work. */
void progress_end(void);

/* "1 frame", "1,000 frames". Returned by value, for use as an argument. */
struct phrase {
    char text[96];
};
struct phrase counted(uint64_t count, const char *noun);
