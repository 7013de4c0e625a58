/* A user's stage, made from the text of its .cl file (docs/stages.md). Any thread may call. */
#pragma once

#include "kernels/graph/stage.h"

enum { USER_STAGE_BYTES_MAX = 256 * 1024 };

/* `path` is what messages call the file, the compiler's too. */
struct stage *user_stage_create(const char *name, const char *path, const char *text,
                                struct error *error);
void user_stage_destroy(struct stage *stage);

/* Whether a program's source holds a user's stage. */
bool user_stage_is_in(const char *source);

/* Puts in front of `error` the user's file and line that `line` of a program's `source` is, or the
 * file that it follows. It also rewords the compiler's message for a missing return. */
void user_stage_locate_error(const char *source, long line, struct error *error);
