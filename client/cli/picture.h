/* Draws two frames side by side in an 8-bit picture, each with its contrast stretched. Any thread
 * may call. */
#pragma once

#include "proto/files/image.h"

/* Both halves get the size of `before`, which is reduced if it is large. If `after` is NULL, the
 * picture has only `before`. The caller clears the picture. */
bool picture_compose(const struct image *before, const struct image *after, struct image *picture,
                     struct error *error);
