/* Finds rimlight's other programs, such as rimlightd. Any thread may call. */
#pragma once

#include "proto/base/base.h"

/* The path of `name` beside this executable, so that both are of one build; else on PATH. The
 * caller frees it. */
char *program_find(const char *name, struct error *error);

/* Runs one to its end, and returns what it printed, which the caller frees. If it fails, that is
 * the error. `command` ends in NULL, and its first word is replaced. */
char *program_output(const char **command, struct error *error);

/* Replaces this process by one. It returns only with an error. */
void program_exec(const char **command, struct error *error);
