/* What a page of a recording says of itself, in its TIFF description (docs/cli.md): a line that
 * names the format, then the result's header with its chain. Any thread may call. */
#pragma once

#include "proto/files/image.h"
#include "proto/wire/header.h"

/* From a result's JSON header. The caller frees the text. */
char *recording_describe(const char *header, const char *chain);

/* If the image is a page of a recording, gives it its format and fills in `header`; else leaves
 * that zero. Clear the header afterwards, whatever this returns. */
bool recording_read(struct image *image, struct header *header, struct error *error);
