/* The streams and outputs of the settings. One thread at a time. */
#pragma once

#include "daemon/settings/settings.h"

/* Fills in `live`, whose library and overflow are set. */
bool sections_read(const struct settings_entries *entries, struct live_settings *live,
                   struct error *error);

void sections_write(FILE *out, const struct live_settings *live);
