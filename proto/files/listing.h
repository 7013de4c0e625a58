/* Expands a command's file and folder arguments into a list of files. */
#pragma once

#include <limits.h>

#include "proto/base/base.h"

/* Start with zeros. listing_clear frees the paths. */
struct listing {
    char **paths;
    size_t count;
    uint64_t bytes; /* of all the files */
    size_t ignored; /* files in folders that are not images */
    char first_ignored[NAME_MAX + 1];
};

/* Adds a file, or a folder's images in natural order, without hidden files and subfolders. A
 * folder's HDF5 files are added only if it has no other images. */
bool listing_add(struct listing *listing, const char *path, struct error *error);

void listing_clear(struct listing *listing);
