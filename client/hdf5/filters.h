/* The filters that a compressed dataset needs. Errors are sticky (library.h). */
#pragma once

#include "client/hdf5/library.h"

/* Registers our own decoders for bitshuffle with LZ4 and for LZ4, unless their plugins are
 * installed. Call it for each file, before its datasets are checked. */
void filters_register(void);

/* Fails if the dataset has a filter that is not available, and names the package that has it. */
void filters_check(hid_t creation_properties, size_t sample_bytes);

/* What to do if one of the checked datasets cannot be read after all. */
const char *filters_advice(void);
