/* Parses chunk payloads, in which a camera sends its image and metadata as a list of tagged blocks.
 * Any thread may call. */
#pragma once

#include "proto/base/base.h"

/* Finds the image, which is the first chunk of at least `image_bytes`. Tags are big-endian in GigE
 * Vision and little-endian in USB3 Vision. Returns NULL if there is no image, or if the list is
 * damaged. */
const void *chunks_find_image(const void *payload, size_t size, bool big_endian,
                              size_t image_bytes);
