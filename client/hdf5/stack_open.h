/* Opens a dataset of images, and checks that the files and filters that it needs are there. Errors
 * are sticky (library.h). */
#pragma once

#include "client/hdf5/library.h"

/* The dataset may be in a linked file. `path` is the path of `file`. The caller closes the result.
 */
hid_t stack_open(hid_t file, const char *path, const char *dataset);
