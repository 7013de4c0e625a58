/* Reads the images of HDF5 files: rimlight's recordings, and the stacks of other programs. */
#pragma once

#include "proto/files/filetype.h"

/* Only one thread at a time may read files of this type. */
extern const struct filetype filetype_hdf5;
