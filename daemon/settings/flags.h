/* The daemon's flags, which are also the keys of [daemon]. Any thread may call. */
#pragma once

#include "daemon/settings/settings.h"

enum {
    FLAG_REPEATS = 1,
    FLAG_PATH = 2,    /* in a settings file, the path is relative to that file */
    FLAG_LIVE = 4,    /* a reload of the settings applies a new value */
    FLAG_NO_FILE = 8, /* the flag cannot be given in a settings file */
};

/* A flag either takes a value, or chooses an action. */
struct flag {
    const char *name, *value, *help, *by_default;
    bool (*set)(struct settings *settings, const char *text, struct error *error); /* optional */
    unsigned traits;
    enum action action; /* the action that it chooses, or the only one that uses its value */
};

/* The last entry has no name. */
extern const struct flag flags[];

static inline const char *flag_key(const struct flag *flag) {
    return flag->name + 2;
}

/* Finds a flag by its name or, with `in_file`, by its key. Returns NULL if there is none. */
const struct flag *flag_find(const char *name, bool in_file, struct error *error);

/* Returns the flag of a key that is known to be valid. */
const struct flag *flag_of(const char *key);

/* Adds an entry for each flag among the NULL-terminated `arguments`. */
bool flags_read(struct settings_entries *entries, char *const *arguments, struct error *error);

void flags_print_help(FILE *out);
