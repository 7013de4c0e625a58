/* Lists and chooses a V4L2 device's modes. A mode is a format, a size and a rate, and is one
 * structure of the device's caps. Any thread may call. */
#pragma once

#include <gst/gst.h>

#include "client/common/arguments.h"

/* Returns the caps of the best mode that fits --format, --size and --fps: the largest, then the
 * fastest, then uncompressed, then the first. The caller unrefs them. NULL if no mode fits. */
GstCaps *modes_choose(const GstCaps *offered, const struct arguments *arguments);

/* Returns one line for each mode. The caller frees the list with g_strfreev. */
char **modes_describe(const GstCaps *offered);
