/* Makes a library from the user's folders of stages and of calibrations. Any thread may call. */
#pragma once

#include "kernels/graph/library.h"

/* Either folder may be NULL. The stages are read now, and a calibration when a chain names it. NULL
 * on an error; otherwise the caller releases the library. */
struct library *stage_loader_load(const char *stages, const char *state, struct error *error);

/* The same, but a stage that cannot be loaded is an error only for a chain that names it. */
struct library *stage_loader_scan(const char *stages, const char *state, struct error *error);
