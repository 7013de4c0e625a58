/* What a recording's /entry holds besides the results: the description of the file, and the links
 * that NeXus programs follow. Errors are sticky (library.h), unless a function takes an error. */
#pragma once

#include "client/hdf5/nexus_file.h"

/* Describes a new file, and returns its /entry. */
hid_t nexus_entry_create(hid_t file, const struct nexus_settings *settings);

/* Chooses the default plot, and links the first image topic where areaDetector has its images. Call
 * it when a topic's group has been added. */
void nexus_entry_link(hid_t entry, const struct nexus_settings *settings);

/* Reads an existing file without changing it, and checks that these settings can append to it.
 * Fills in each topic's layout, and the compression if the settings have none. */
bool nexus_entry_inspect(const char *path, struct nexus_settings *settings,
                         struct layout_text *layouts, struct error *error);
