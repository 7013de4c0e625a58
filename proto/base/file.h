/* Small files, read whole, and the folders of our own. Any thread may call. */
#pragma once

#include "proto/base/base.h"

/* A regular file's bytes with a zero after them, which the caller frees, or NULL. */
char *file_read(const char *path, size_t limit, size_t *size, struct error *error);

/* The same for UTF-8 text. It loses its byte order mark, and each line ends in a line feed. */
char *text_read(const char *path, size_t limit, struct error *error);

/* Where compiled programs and tunings are kept: systemd's folder for the service, else the user's.
 * The caller frees it. NULL if there is none. */
char *cache_folder(void);

/* Whether this process could write there, making the folder if need be. */
bool folder_is_writable(const char *path);
