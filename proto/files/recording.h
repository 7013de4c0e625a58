/* Writes and reads the TIFF description of a recording's page (docs/cli.md). It has one line that
 * names the format, followed by the result's header with its chain. Any thread may call. */
#pragma once

#include "proto/files/image.h"
#include "proto/wire/header.h"

/* Makes the description from a result's JSON header. The caller frees the text. */
char *recording_describe(const char *header, const char *chain);

/* If the image is a page of a recording, sets its pixel format and fills in `header`. Otherwise
 * `header` is zero. Clear the header afterwards, even after a failure. */
bool recording_read(struct image *image, struct header *header, struct error *error);
