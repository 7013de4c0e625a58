#include "daemon/settings/settings.h"

#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "daemon/log/log.h"
#include "daemon/settings/flags.h"
#include "daemon/settings/sections.h"
#include "kernels/runtime/stage_loader.h"
#include "proto/base/clock.h"

/* Returns the next entry for `flag` after `entry`, or the first if `entry` is NULL. The keys must
 * have been normalised. */
static const struct settings_entry *next_of(const struct settings_entries *entries,
                                            const struct flag *flag,
                                            const struct settings_entry *entry) {
    for (size_t i = entry ? (size_t)(entry - entries->items) + 1 : 0; i < entries->count; i++) {
        entry = &entries->items[i];
        if (entry->section == SECTION_DAEMON && entry->key &&
            strcmp(entry->key, flag_key(flag)) == 0)
            return entry;
    }
    return NULL;
}

/* Reading */

static void replace(char **text, char *by) {
    free(*text);
    *text = by;
}

/* An absolute path means the same to a client, and in the settings that we print. */
static void make_absolute(struct settings_entry *entry, const char *file) {
    if (!entry->value || !*entry->value || *entry->value == '/')
        return;
    char *copy = must(strdup(entry->line ? file : ".")), *folder = realpath(dirname(copy), NULL);
    if (folder)
        replace(&entry->value, text_format("%s/%s", folder, entry->value));
    free(folder);
    free(copy);
}

/* Spells each key of [daemon] as its flag does, and drops those that a flag overrides. */
static bool normalise_keys(struct settings_entries *entries, struct error *error) {
    for (size_t i = 0; i < entries->count; i++) {
        struct settings_entry *entry = &entries->items[i];
        if (entry->section != SECTION_DAEMON || !entry->key)
            continue;
        const struct flag *flag =
            entry->line ? flag_find(entry->key, true, error) : flag_of(entry->key);
        if (!flag) {
            replace(&entry->key, NULL);
            return entry_blame(entries, entry, error);
        }
        replace(&entry->key, must(strdup(flag_key(flag))));
        const struct settings_entry *first = next_of(entries, flag, NULL);
        if (entry->line && !first->line)
            replace(&entry->key, NULL);
        else if (entry->line && first != entry && !(flag->traits & FLAG_REPEATS))
            return FAIL(error, "%s:%d: %s is on line %d already; keep one", entries->path,
                        entry->line, flag_key(flag), first->line);
        else if (flag->traits & FLAG_PATH)
            make_absolute(entry, entries->path);
    }
    return true;
}

static bool read_entries(struct settings *settings, struct error *error) {
    struct settings_entries *entries = &settings->entries;
    if (!flags_read(entries, settings->arguments, error))
        return false;
    const char *path = NULL;
    for (size_t i = 0; i < entries->count; i++) {
        const struct flag *flag = flag_of(entries->items[i].key);
        path = strcmp(flag_key(flag), "config") == 0 ? entries->items[i].value : path;
        if (!flag->value && !flag->set)
            settings->action = MAX(settings->action, flag->action); /* so --help wins */
    }
    return (!path || settings->action >= ACTION_HELP || entries_read(entries, path, error)) &&
           normalise_keys(entries, error);
}

static bool apply(struct settings *settings, const struct flag *flag, struct error *error) {
    const struct settings_entry *entry = next_of(&settings->entries, flag, NULL);
    if (!flag->set)
        return true;
    if (!entry)
        return !flag->by_default || flag->set(settings, flag->by_default, error);
    if (flag->action > settings->action)
        return FAIL(error, "--%s does nothing without %s", flag_key(flag),
                    flag->action == ACTION_BENCH ? "--bench" : "--explain or --bench");
    for (; entry; entry = next_of(&settings->entries, flag, entry))
        if (!flag->set(settings, entry->value, error))
            return entry_blame(&settings->entries, entry, error);
    return true;
}

static bool check_address_is_unique(const struct endpoints *endpoints,
                                    const struct endpoint *endpoint, struct error *error) {
    const struct endpoint_list *lists[] = {&endpoints->ingest, &endpoints->publish,
                                           &endpoints->serve};
    const char *port = strrchr(endpoint->address, ':');
    if (endpoint->connects || strcmp(port, ":*") == 0 || strcmp(port, ":0") == 0)
        return true;
    for (size_t i = 0; i < COUNT(lists); i++)
        for (const struct endpoint *other = lists[i]->items;
             other < lists[i]->items + lists[i]->count; other++)
            if (other != endpoint && !other->connects &&
                strcmp(other->address, endpoint->address) == 0)
                return FAIL(error,
                            "%s is the address of another endpoint too, perhaps by default; give "
                            "each its own",
                            endpoint->address);
    return true;
}

static bool check_endpoint(const struct settings *settings, const struct endpoint *endpoint,
                           struct error *error) {
    if (!access_check(&settings->access, endpoint, error) ||
        !check_address_is_unique(&settings->endpoints, endpoint, error))
        return false;
    if (!*endpoint->topic.output.text)
        return true;
    const struct output *output =
        outputs_find_topic(&settings->live.outputs, &endpoint->topic, error);
    return output &&
           (!output->on_demand ||
            FAIL(error, "the output %s is only for rimlight's clients", output->name.text));
}

static bool check_endpoints(const struct settings *settings, const char *key,
                            const struct endpoint_list *list, struct error *error) {
    const struct flag *flag = flag_of(key);
    const struct settings_entry *entry = NULL;
    for (size_t i = 0; (entry = next_of(&settings->entries, flag, entry)); i++)
        if (!check_endpoint(settings, &list->items[i], error))
            return entry_blame(&settings->entries, entry, error);
    return true;
}

static void name_instance(struct settings *settings) {
    uint64_t number = clock_unix_ns();
    (void)!getentropy(&number, sizeof number);
    snprintf(settings->instance.text, sizeof settings->instance.text, "%016" PRIx64, number);
    const char *folder =
        getenv("RUNTIME_DIRECTORY") ? getenv("RUNTIME_DIRECTORY") : getenv("XDG_RUNTIME_DIR");
    if (!folder || access(folder, W_OK) != 0 || strlen(folder) > LOCAL_PATH_SIZE / 2)
        folder = P_tmpdir;
    snprintf(settings->endpoints.local, LOCAL_PATH_SIZE, "%s/rimlight-%016" PRIx64, folder, number);
}

/* Logs what a user should know about the files in the folder of stages, unless `before`, the
 * library that this one replaces, has caused the same line. `before` may be NULL. */
static void log_stages(const struct library *library, const struct library *before,
                       const char *folder) {
    for (size_t i = 0; i < library->count; i++) {
        const struct stage *stage = library->stages[i];
        bool is_known = false;
        for (size_t j = 0; before && j < before->count; j++)
            is_known |= strcmp(before->stages[j]->name, stage->name) == 0;
        if (!is_known && stage_replaces_built_in(stage))
            log_line(LOG_NOTICE,
                     "your stage %s in %s is used in place of the built-in stage of that name; "
                     "rename the file to have both",
                     stage->name, folder);
    }
    for (size_t i = 0; i < library->broken_count; i++) {
        const char *cause = library->broken[i].error.text;
        bool is_known = false;
        for (size_t j = 0; before && j < before->broken_count; j++)
            is_known |= strcmp(before->broken[j].error.text, cause) == 0;
        if (!is_known)
            log_line(LOG_WARNING,
                     "the daemon would not reload or start again until this is corrected: %s",
                     cause);
    }
}

static bool load_stages(struct live_settings *live, struct error *error) {
    live->library = stage_loader_load(live->stages, live->state, error);
    if (live->library)
        log_stages(live->library, NULL, live->stages);
    return live->library;
}

struct library *settings_scan_stages(const struct live_settings *live) {
    struct error error;
    struct library *library = stage_loader_scan(live->stages, live->state, &error);
    if (library)
        log_stages(library, live->library, live->stages);
    else
        log_line(LOG_WARNING, "keeping your stages as they were last read: %s", error.text);
    return library ? library : library_share(live->library);
}

static bool apply_entries(struct settings *settings, struct error *error) {
    for (const struct flag *flag = flags; flag->name; flag++)
        if (!apply(settings, flag, error))
            return false;
    struct live_settings *live = &settings->live;
    const struct endpoints *endpoints = &settings->endpoints;
    return load_stages(live, error) && sections_read(&settings->entries, live, error) &&
           settings_check_outputs(live, &live->outputs, error) &&
           check_endpoints(settings, "ingest", &endpoints->ingest, error) &&
           check_endpoints(settings, "publish", &endpoints->publish, error) &&
           check_endpoints(settings, "serve", &endpoints->serve, error);
}

struct settings *settings_create(char *const *arguments, struct error *error) {
    struct settings *settings = must(calloc(1, sizeof *settings));
    settings->arguments = arguments;
    const char *state = getenv("STATE_DIRECTORY"); /* systemd's, for the service */
    settings->live.state = state ? must(strdup(state)) : NULL;
    name_instance(settings);
    if (read_entries(settings, error) && apply_entries(settings, error))
        return settings;
    settings_destroy(settings);
    return NULL;
}

void settings_destroy(struct settings *settings) {
    if (!settings)
        return;
    outputs_clear(&settings->live.outputs);
    library_release(settings->live.library);
    free(settings->live.stages);
    free(settings->live.state);
    entries_clear(&settings->entries);
    free(settings);
}

/* Queries */

struct stream_rule settings_default_rule(const struct live_settings *live) {
    return (struct stream_rule){live->overflow, live->slow_readers, .frame_step = 1};
}

struct stream_rule settings_rule(const struct settings *settings, const struct name *stream) {
    const struct live_settings *live = &settings->live;
    for (size_t i = 0; i < live->stream_count; i++)
        if (name_equal(&live->streams[i].name, stream))
            return live->streams[i].rule;
    return settings_default_rule(live);
}

bool settings_check_outputs(const struct live_settings *live, const struct outputs *outputs,
                            struct error *error) {
    for (const struct output *output = outputs->items; !output->on_demand; output++) {
        const char *stage = chain_stateful_stage(output->chain);
        for (size_t i = 0; stage && i < live->stream_count; i++)
            if (live->streams[i].rule.shared && output_takes(output, &live->streams[i].name))
                return FAIL(
                    error,
                    "the output %s cannot use %s on the shared stream %s, because this daemon "
                    "gets only some of that stream's frames; send the stream to one daemon, "
                    "or give the output other streams",
                    output->name.text, stage, live->streams[i].name.text);
    }
    return true;
}

static bool is_fixed_key(const struct flag *flag) {
    return flag->value && !(flag->traits & (FLAG_LIVE | FLAG_NO_FILE));
}

static bool has_same_values(const struct settings_entries *a, const struct settings_entries *b,
                            const struct flag *flag) {
    const struct settings_entry *one = NULL, *other = NULL;
    do {
        one = next_of(a, flag, one);
        other = next_of(b, flag, other);
    } while (one && other && strcmp(one->value, other->value) == 0);
    const struct settings_entry *only = one && other ? NULL : one ? one : other;
    return (!one && !other) || (only && !(flag->traits & FLAG_REPEATS) && flag->by_default &&
                                strcmp(only->value, flag->by_default) == 0);
}

bool settings_need_restart(const struct settings *running, const struct settings *fresh,
                           struct error *keys) {
    *keys->text = '\0';
    for (const struct flag *flag = flags; flag->name; flag++)
        if (is_fixed_key(flag) && !has_same_values(&running->entries, &fresh->entries, flag))
            error_set(keys, "%s%s%s", keys->text, *keys->text ? ", " : "", flag_key(flag));
    if (!access_has_same_keys(&running->access, &fresh->access))
        error_set(keys, "%s%sthe key files", keys->text, *keys->text ? ", " : "");
    return *keys->text;
}

static void write_key(FILE *out, const char *key, const char *value) {
    const char *quote = !value || !strpbrk(value, "#;") ? "" : strchr(value, '"') ? "'" : "\"";
    if (value)
        fprintf(out, "%s = %s%s%s\n", key, quote, value, quote);
}

char *settings_write(const struct settings *settings) {
    const struct live_settings *live = &settings->live;
    char *text = NULL;
    size_t size = 0;
    FILE *out = must(open_memstream(&text, &size));
    fputs("[daemon]\n", out);
    for (const struct flag *flag = flags; flag->name; flag++)
        for (const struct settings_entry *entry = NULL;
             is_fixed_key(flag) && (entry = next_of(&settings->entries, flag, entry));)
            write_key(out, flag_key(flag), entry->value);
    fprintf(out, "overflow = %s\n", overflow_names[live->overflow]);
    if (live->slow_readers)
        write_key(out, "slow-readers", slow_readers_names[live->slow_readers]);
    write_key(out, "stages", live->stages);
    write_key(out, "state", live->state);
    sections_write(out, live);
    fclose(out);
    return must(text);
}
