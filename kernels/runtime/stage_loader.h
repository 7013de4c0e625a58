/* Stocks the chain compiler's library from the user's folders: stages, and calibrations. */
#pragma once

#include "kernels/graph/library.h"

/* Either folder may be NULL, and `state` outlives the library. Clear it afterwards, whatever this
 * returns, and after the chains that were made with it. */
bool stage_loader_load(struct library *library, const char *stages, const char *state,
                       struct error *error);
void stage_loader_clear(struct library *library);
