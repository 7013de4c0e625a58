/* Reads and writes the [stream] and [output] sections of the settings. Only one thread may call at
 * a time. */
#pragma once

#include "daemon/settings/settings.h"

/* Fills in `live`. Its `library` and `overflow` must already be set. */
bool sections_read(const struct settings_entries *entries, struct live_settings *live,
                   struct error *error);

void sections_write(FILE *out, const struct live_settings *live);
