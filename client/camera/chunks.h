/* Chunk payloads, in which a camera sends its image and facts about it as a list of tagged blocks.
 * Any thread may call. */
#pragma once

#include "proto/base/base.h"

/* Finds the image, which is the first chunk of at least `image_bytes`. GigE Vision's tags are
 * big-endian, and USB3 Vision's are not. NULL if there is none, or if the list is damaged. */
const void *chunks_find_image(const void *payload, size_t size, bool big_endian,
                              size_t image_bytes);
