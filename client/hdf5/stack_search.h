/* Finds the images in an HDF5 file. Errors are sticky (library.h). */
#pragma once

#include "client/hdf5/library.h"

/* Returns the path of the dataset or group that holds the images, which the caller frees. `wanted`
 * is what the user named: a dataset, a group, a topic of a recording, or NULL. The result is a
 * group if the images are in its datasets data_000001, data_000002 and so on, as in a DECTRIS
 * master file. */
char *stack_search(hid_t file, const char *wanted);
