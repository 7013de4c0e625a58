/* Reads a CSV file of windows, as a spreadsheet saves it or a person types it (docs/measuring.md).
 * Any thread may call. */
#pragma once

#include "proto/base/base.h"
#include "proto/value/window.h"

/* `windows` has space for WINDOWS_MAX. Returns how many were read, or 0 with an error that names
 * the file and the line. */
size_t windows_file_read(const char *path, struct window *windows, struct error *error);
