/* Starts this process's program again as a child, even after its file has been replaced. */
#pragma once

#include <sys/types.h>

#include "proto/base/base.h"

/* Call it with main's count of arguments, before any thread starts. */
void own_program_find(int argument_count);

/* Any thread may call, and no other thread pauses. The child gets one argument, `input` as its
 * standard input, `output` as its standard output and error, and no other file of this process. It
 * leads a new process group, and has no real-time policy. */
bool own_program_spawn(const char *argument, int input, int output, pid_t *child,
                       struct error *error);
