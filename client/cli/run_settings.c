#include "client/cli/run_settings.h"

#include <stdlib.h>
#include <string.h>

#include "client/common/remote.h"
#include "proto/base/words.h"
#include "proto/files/settings_file.h"

/* The other keys of a settings file concern only the daemon. */
enum run_key { KEY_CHAIN, KEY_DEVICE, KEY_STAGES, KEY_STATE, KEYS };
static const char *const key_names[KEYS] = {"chain", "device", "stages", "state"};

struct run_settings {
    struct settings_entries entries;
    const struct settings_entry *found[KEYS]; /* NULL where the file lacks the key */
};

/* A misspelt key is refused, or the run would silently use a default in its place. */
static bool note_entry(struct run_settings *settings, const struct settings_entry *entry,
                       struct error *error) {
    for (enum run_key key = 0; key < KEYS; key++) {
        size_t distance = word_distance(entry->key, key_names[key]);
        if (distance == 1)
            return FAIL(error, "this key is unknown; did you mean \"%s\"?", key_names[key]);
        if (distance)
            continue;
        if (entry->section == SECTION_OUTPUT && key != KEY_CHAIN)
            return FAIL(error, "this key belongs in [daemon]; move it there");
        if (settings->found[key])
            return FAIL(error, "it is on line %d already; keep one", settings->found[key]->line);
        settings->found[key] = entry;
    }
    return true;
}

/* Notes the keys of [daemon] if `output` is NULL, and otherwise those of [output NAME]. */
static bool read_section(struct run_settings *settings, const char *output, struct error *error) {
    for (size_t i = 0; i < settings->entries.count; i++) {
        const struct settings_entry *entry = &settings->entries.items[i];
        if (entry->key && entry->section == (output ? SECTION_OUTPUT : SECTION_DAEMON) &&
            (!output || strcmp(entry->name.text, output) == 0) &&
            !note_entry(settings, entry, error))
            return entry_blame(&settings->entries, entry, error);
    }
    return true;
}

/* Sets found[KEY_CHAIN] to the chain of the output `name`. As in the daemon, the chain of [daemon]
 * is that of the output main, and main has the default chain if the file has no other output. */
static bool choose_output(struct run_settings *settings, const char *name, struct error *error) {
    struct word_search search = {.word = name ? name : DEFAULT_OUTPUT};
    const struct settings_entry *chosen = NULL, *last = NULL;
    for (size_t i = 0; i < settings->entries.count; i++) {
        const struct settings_entry *entry = &settings->entries.items[i];
        if (entry->section != SECTION_OUTPUT || entry->key)
            continue;
        last = entry;
        if (word_offer(&search, entry->name.text) &&
            (!chosen || strcmp(entry->name.text, search.word) == 0))
            chosen = entry;
    }
    if (!chosen && (settings->found[KEY_CHAIN] || !last) && word_offer(&search, DEFAULT_OUTPUT))
        return true;
    if (!chosen && !name && search.count == 1)
        chosen = last;
    if (!chosen) {
        word_unknown(&search, "output", error);
        error_prefix(error, "%s%s", settings->entries.path, name ? "" : " needs --output");
        return false;
    }
    if (strcmp(chosen->name.text, DEFAULT_OUTPUT) != 0)
        settings->found[KEY_CHAIN] = NULL;
    if (!read_section(settings, chosen->name.text, error))
        return false;
    if (settings->found[KEY_CHAIN])
        return true;
    error_set(error, "this output has no chain; add a line such as \"chain = median\"");
    return entry_blame(&settings->entries, chosen, error);
}

/* Returns the option's value if it was given, else the file's, else NULL. The caller frees it. A
 * relative path in the file is relative to the file's folder. */
static char *value_of(const struct run_settings *settings, enum run_key key, const char *option) {
    if (option || !settings->found[key])
        return option ? must(strdup(option)) : NULL;
    const char *value = settings->found[key]->value, *file = settings->entries.path;
    bool is_relative = (key == KEY_STAGES || key == KEY_STATE) && *value != '/';
    return text_format("%.*s%s", is_relative ? (int)(basename(file) - file) : 0, file, value);
}

static enum exit_status open_chain(const struct run_settings *settings,
                                   const struct arguments *arguments, rim_chain **chain,
                                   struct error *error) {
    const char *given[KEYS] = {arguments->chain, arguments->device, arguments->stages,
                               arguments->state};
    char *values[KEYS];
    for (enum run_key key = 0; key < KEYS; key++)
        values[key] = value_of(settings, key, given[key]);
    /* systemd sets STATE_DIRECTORY, which is also the daemon's default. */
    rim_chain_options options = {values[KEY_DEVICE],
                                 values[KEY_STATE] ? values[KEY_STATE] : getenv("STATE_DIRECTORY"),
                                 values[KEY_STAGES]};
    rim_error cause;
    rim_code code = rim_chain_open(values[KEY_CHAIN], &options, chain, &cause);
    for (enum run_key key = 0; key < KEYS; key++)
        free(values[key]);
    enum exit_status status = remote_outcome(code, &cause, error);
    if (status == STATUS_USAGE && arguments->config && !arguments->chain)
        error_prefix(error, "%s", arguments->config);
    return status;
}

enum exit_status run_settings_open_chain(const struct arguments *arguments, rim_chain **chain,
                                         struct error *error) {
    struct run_settings settings = {0};
    *chain = NULL;
    bool ok = !arguments->config ||
              (entries_read(&settings.entries, arguments->config, error) &&
               read_section(&settings, NULL, error) &&
               (arguments->chain || choose_output(&settings, arguments->output, error)));
    enum exit_status status = ok ? open_chain(&settings, arguments, chain, error) : STATUS_USAGE;
    entries_clear(&settings.entries);
    return status;
}
