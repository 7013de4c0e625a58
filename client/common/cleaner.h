/* A small child process that removes a temporary file or folder when this process ends, even if it
 * ends by `kill -9`. Only the main thread may call. */
#pragma once

#include "proto/base/base.h"

struct cleaner;

/* Call it before there are other threads. The path need not outlast the call. */
struct cleaner *cleaner_create(const char *path, struct error *error);

/* Returns once the path is removed, with all that is in it. Takes NULL too. */
void cleaner_destroy(struct cleaner *cleaner);
