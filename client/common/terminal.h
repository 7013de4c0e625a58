/* Prints data on stdout, and messages and progress on stderr. Control characters in text from files
 * and other programs are replaced. Any thread may call. */
#pragma once

#include "proto/base/base.h"

/* Prints one line on stderr. */
void say(const char *format, ...) PRINTF(1);

/* Prints one line on stdout. */
void print_line(const char *format, ...) PRINTF(1);

/* Prints JSON of any length as one line on stdout. */
void print_json(const char *json);

/* Fails if anything printed so far could not be written. */
bool flush_output(struct error *error);

/* Redraws the progress line, if stderr is a terminal and the work has lasted half a second. It is
 * cheap enough to call for every frame. `total` is 0 if it is not known. */
void progress_show(uint64_t done, uint64_t total);

/* Turns the progress line off if stdout is a terminal, for a command that prints its data there. */
void progress_disable_on_terminal(void);

/* Erases the progress line. The next progress_show starts timing a new piece of work. */
void progress_end(void);

/* Makes text such as "1 frame" or "1,000 frames". It is returned by value, so that it can be an
 * argument. */
struct phrase {
    char text[96];
};
struct phrase counted(uint64_t count, const char *noun);
