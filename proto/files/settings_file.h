/* Reads the syntax of a settings file into a list of entries, without interpreting the keys. One
 * thread at a time may call. */
#pragma once

#include "proto/base/name.h"

enum section { SECTION_DAEMON, SECTION_STREAM, SECTION_OUTPUT };

/* Indexed by enum section, and followed by NULL. */
extern const char *const section_names[];

struct settings_entry {
    enum section section;
    struct name name;  /* of a stream's or an output's section */
    char *key, *value; /* both are NULL for a heading; `value` is NULL for a flag without one */
    int line;          /* in the file, or 0 for a flag */
};

/* Start with all zeros. */
struct settings_entries {
    struct settings_entry *items;
    size_t count;
    char *path; /* of the file */
};

/* Copies the key and the value. */
void entries_add(struct settings_entries *entries, struct settings_entry entry);
void entries_clear(struct settings_entries *entries);

/* Adds the entries of an INI file, and checks its syntax. */
bool entries_read(struct settings_entries *entries, const char *path, struct error *error);

/* Puts the entry's file, line and key in front of the error, and returns false. */
bool entry_blame(const struct settings_entries *entries, const struct settings_entry *entry,
                 struct error *error);
