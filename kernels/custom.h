/* A user's stage, made from the text of its .cl file (docs/stages.md). Any thread may call. */
#pragma once

#include "kernels/stage.h"

enum { CUSTOM_BYTES_MAX = 256 * 1024 };

/* `path` is what messages call the file, the compiler's too. */
struct stage *custom_create(const char *name, const char *path, const char *text,
                            struct error *error);
void custom_destroy(struct stage *stage);
