/* Identifies a file that a chain has loaded: a calibration, a set of windows or a user's stage. */
#pragma once

#include "proto/base/name.h"

/* It is all zeros for something that did not come from a file. */
struct file_hash {
    char file[NAME_LENGTH_MAX + sizeof ".tiff"]; /* the name with its ending, without the folder */
    char sha256[64 + 1];                         /* of its bytes, as sha256sum prints it */
};
