/* Stocks the chain compiler's library from the user's folders: stages, and calibrations. */
#pragma once

#include "kernels/library.h"

/* Either folder may be NULL, and `state` outlives the library. Clear it afterwards, whatever this
 * returns, and after the chains that were made with it. */
bool shelf_load(struct library *library, const char *stages, const char *state,
                struct error *error);
void shelf_clear(struct library *library);
