/* Two frames side by side in 8 bits, each with its contrast stretched, for a person to look at. Any
 * thread may call. */
#pragma once

#include "proto/files/image.h"

/* Both halves get the size of `before`, reduced if it is large. Clear the picture afterwards. */
bool picture_compose(const struct image *before, const struct image *after, struct image *picture,
                     struct error *error);
