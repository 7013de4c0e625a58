/* The daemon's flags, which are also the keys of [daemon]. Any thread may call. */
#pragma once

#include "daemon/settings/settings.h"

enum {
    FLAG_REPEATS = 1,
    FLAG_PATH = 2,    /* in a file, it is relative to the file */
    FLAG_LIVE = 4,    /* a reload changes it */
    FLAG_NO_FILE = 8, /* it is no key */
};

/* A flag either takes a value, or chooses an action. */
struct flag {
    const char *name, *value, *help, *by_default;
    bool (*set)(struct settings *settings, const char *text, struct error *error); /* optional */
    unsigned traits;
    enum action action; /* that it chooses, or that alone reads its value */
};

/* The last has no name. */
extern const struct flag flags[];

static inline const char *flag_key(const struct flag *flag) {
    return flag->name + 2;
}

/* By its name or, with `in_file`, by its key. */
const struct flag *flag_find(const char *name, bool in_file, struct error *error);

/* Of a key that is known to be spelt right. */
const struct flag *flag_of(const char *key);

/* Adds an entry for each flag among the NULL-terminated `arguments`. */
bool flags_read(struct settings_entries *entries, char *const *arguments, struct error *error);

void flags_print_help(FILE *out);
