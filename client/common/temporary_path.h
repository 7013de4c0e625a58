/* Removes a temporary file or folder when this process exits, even after `kill -9`. A small child
 * process does the work. Only the main thread may call. */
#pragma once

#include "proto/base/base.h"

struct temporary_path;

/* Call this before other threads start. The pointer `path` is not kept. */
struct temporary_path *temporary_path_create(const char *path, struct error *error);

/* Removes the path with all its contents, and waits until that is done. Accepts NULL. */
void temporary_path_destroy(struct temporary_path *temporary);
