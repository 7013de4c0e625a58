/* Small files, read whole. Any thread may call. */
#pragma once

#include "proto/base.h"

/* A regular file's bytes with a zero after them, which the caller frees, or NULL. */
char *file_read(const char *path, size_t limit, size_t *size, struct error *error);
