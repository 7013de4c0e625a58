/* Finds out whether a video file is cut off, for which GStreamer reports no error. Any thread may
 * call. */
#pragma once

#include "proto/base/base.h"

/* Fails if an AVI, Matroska or MP4 file is shorter than its headers say. Anything else passes, and
 * a pipe is not opened. `shown` is the name for the message. */
bool container_check_length(const char *path, const char *shown, struct error *error);
