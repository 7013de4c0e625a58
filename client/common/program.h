/* Finds and runs rimlight's other programs, such as rimlightd. Any thread may call. */
#pragma once

#include "proto/base/base.h"

/* Looks for the program `name` first beside this executable, so that both come from the same build,
 * and then on PATH. The caller frees the path. */
char *program_find(const char *name, struct error *error);

/* Runs a program until it exits, and returns its output, which the caller frees. If the program
 * fails, its output becomes the error. `command` ends in NULL, and its first word is
 * overwritten. */
char *program_output(const char **command, struct error *error);

/* Replaces this process by a program. Returns only if that fails. */
void program_exec(const char **command, struct error *error);
