/* Reads small files whole, and finds rimlight's folders. Any thread may call. */
#pragma once

#include "proto/base/base.h"

/* Returns a regular file's bytes and a final zero byte, or NULL. The caller frees them. */
char *file_read(const char *path, size_t limit, size_t *size, struct error *error);

/* Reads UTF-8 text, or UTF-16 with a byte order mark, as UTF-8. Removes the mark, and converts all
 * line ends to line feeds. */
char *text_read(const char *path, size_t limit, struct error *error);

/* The folder for compiled programs and tunings: systemd's cache folder for the service, or else the
 * user's. The caller frees the path. Returns NULL if there is no such folder. */
char *cache_folder(void);

#define TEMPORARY_FOLDER_NAME "/rimlight-XXXXXX"

/* Makes a new, private folder in `parent`. Returns its path, which the caller frees, or NULL. */
char *temporary_folder_create(const char *parent, struct error *error);

/* Whether this process can write to the folder, or can create it if it does not exist. */
bool folder_is_writable(const char *path);
