/* A small child process that removes a temporary file or folder when this process ends, even if it
 * ends by `kill -9`. Only the main thread may call. */
#pragma once

#include "proto/base/base.h"

struct temporary_path;

/* Call it before there are other threads. The path need not outlast the call. */
struct temporary_path *temporary_path_create(const char *path, struct error *error);

/* Returns once the path is removed, with all that is in it. Takes NULL too. */
void temporary_path_destroy(struct temporary_path *temporary);
