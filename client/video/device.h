/* Asks V4L2 devices what they offer. Only the main thread may call. */
#pragma once

#include <gst/gst.h>

#include "client/common/arguments.h"

/* Prints the path and the name of each device that captures video, and why others cannot be used.
 */
void device_list_all(void);

bool device_list_modes(const char *path, struct error *error);

/* Returns the caps of the mode that the options ask for, which the caller unrefs, or NULL. */
GstCaps *device_choose_mode(const char *path, const struct arguments *arguments,
                            struct error *error);
