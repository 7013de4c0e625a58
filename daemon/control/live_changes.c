#include "daemon/control/live_changes.h"

#include <stdlib.h>
#include <string.h>

enum { CHAIN_SHOWN_MAX = 700 };

void configured_outputs_set(struct configured_outputs *configured, const struct outputs *outputs) {
    configured_outputs_clear(configured);
    for (const struct output *output = outputs->items; !output->on_demand; output++)
        configured->items[configured->count++] = (struct configured_output){
            output->name, output->streams, must(strdup(chain_text(output->chain)))};
}

void configured_outputs_clear(struct configured_outputs *configured) {
    while (configured->count)
        free(configured->items[--configured->count].chain);
}

static const struct configured_output *find(const struct configured_outputs *configured,
                                            const struct name *name) {
    for (size_t i = 0; i < configured->count; i++)
        if (name_equal(&configured->items[i].name, name))
            return &configured->items[i];
    return NULL;
}

static bool has_streams(const struct output *output, const struct stream_list *streams) {
    bool same = output->streams.count == streams->count;
    for (size_t i = 0; same && i < streams->count; i++)
        same = stream_list_has(&output->streams, &streams->names[i]);
    return same;
}

static bool has_chain(const struct output *output, const char *chain) {
    return strcmp(chain_text(output->chain), chain) == 0;
}

/* A valid chain has no quotation mark, so quoting it is enough for a shell. */
static struct error set_command(const struct output *output, bool is_new) {
    const char *chain = chain_text(output->chain);
    struct error command;
    error_set(&command, "rimlight set %s%s '%.*s%s'", is_new ? "--new " : "", output->name.text,
              CHAIN_SHOWN_MAX, chain, strlen(chain) > CHAIN_SHOWN_MAX ? "..." : "");
    for (size_t i = 0; is_new && i < output->streams.count; i++)
        error_set(&command, "%s --stream %s", command.text, output->streams.names[i].text);
    return command;
}

void live_changes_find_undone(const struct configured_outputs *configured,
                              const struct outputs *before, const struct outputs *after,
                              void (*on_undone)(void *context, const char *command),
                              void *context) {
    struct error command;
    for (size_t i = 0; i < configured->count; i++) {
        const struct name *name = &configured->items[i].name;
        error_set(&command, "rimlight remove %s", name->text);
        if (!outputs_find(before, name, NULL) && outputs_find(after, name, NULL))
            on_undone(context, command.text);
    }
    for (const struct output *output = before->items; !output->on_demand; output++) {
        const struct configured_output *original = find(configured, &output->name);
        const struct output *now = outputs_find(after, &output->name, NULL);
        bool is_new = !original || !has_streams(output, &original->streams);
        bool is_changed = is_new || !has_chain(output, original->chain);
        bool is_kept = now && has_chain(now, chain_text(output->chain)) &&
                       (!is_new || has_streams(now, &output->streams));
        if (!is_changed || is_kept)
            continue;
        command = set_command(output, is_new);
        on_undone(context, command.text);
    }
}
