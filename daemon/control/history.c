#include "daemon/control/history.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/base/clock.h"
#include "proto/base/json.h"

/* A revision is kept as JSON text, so that it holds no chain, and an answer is quick to write. */
struct history_entry {
    struct history_entry *newer;
    struct name output;
    uint64_t revision;
    char *json;
};

struct history {
    struct name instance;
    struct history_entry *oldest, **end;
    size_t count, bytes;
    uint64_t forgotten;
    struct history_entry *live[OUTPUTS_MAX]; /* the revisions that are in use, then NULL */
};

struct history *history_create(const struct name *instance) {
    struct history *history = must(malloc(sizeof *history));
    *history = (struct history){*instance, .end = &history->oldest};
    return history;
}

static void forget(struct history *history, struct history_entry **link) {
    struct history_entry *entry = *link;
    *link = entry->newer;
    if (!entry->newer)
        history->end = link;
    history->count--;
    history->bytes -= strlen(entry->json);
    history->forgotten++;
    free(entry->json);
    free(entry);
}

void history_destroy(struct history *history) {
    while (history->oldest)
        forget(history, &history->oldest);
    free(history);
}

static struct history_entry *find_live(const struct history *history, const struct name *output,
                                       uint64_t revision) {
    for (struct history_entry *const *entry = history->live; *entry; entry++)
        if ((*entry)->revision == revision && name_equal(&(*entry)->output, output))
            return *entry;
    return NULL;
}

static struct history_entry *append(struct history *history, const struct output *output,
                                    const char *cause) {
    json_object *object = must(json_object_new_object());
    json_add_text(object, "output", output->name.text);
    json_add_count(object, "revision", output->revision);
    json_add_count(object, "time_ns", clock_unix_ns());
    json_add_text(object, "cause", cause);
    json_add_text(object, "chain", chain_text(output->chain));
    chain_describe_files(output->chain, json_add_list(object, "files"));
    struct history_entry *entry = must(malloc(sizeof *entry));
    *entry = (struct history_entry){NULL, output->name, output->revision, json_finish(object)};
    *history->end = entry;
    history->end = &entry->newer;
    history->count++;
    history->bytes += strlen(entry->json);
    return entry;
}

void history_record(struct history *history, const struct outputs *outputs, const char *cause) {
    struct history_entry *live[OUTPUTS_MAX] = {0};
    for (size_t i = 0; !outputs->items[i].on_demand; i++) {
        const struct output *output = &outputs->items[i];
        live[i] = find_live(history, &output->name, output->revision);
        if (!live[i])
            live[i] = append(history, output, cause);
    }
    memcpy((void *)history->live, (const void *)live, sizeof live);
    struct history_entry **link = &history->oldest;
    while (*link &&
           (history->count > HISTORY_REVISIONS_MAX || history->bytes > HISTORY_BYTES_MAX)) {
        if (find_live(history, &(*link)->output, (*link)->revision))
            link = &(*link)->newer;
        else
            forget(history, link);
    }
}

char *history_write(const struct history *history, const struct name *output, struct error *error) {
    char *text = NULL;
    size_t size = 0, count = 0;
    FILE *out = must(open_memstream(&text, &size));
    fprintf(out, "{\"instance\":\"%s\",\"forgotten\":%" PRIu64 ",\"revisions\":[",
            history->instance.text, history->forgotten);
    for (const struct history_entry *entry = history->oldest; entry; entry = entry->newer)
        if (!*output->text || name_equal(&entry->output, output))
            fprintf(out, "%s%s", count++ ? "," : "", entry->json);
    fputs("]}", out);
    fclose(out);
    if (count)
        return must(text);
    free(text);
    if (strcmp(output->text, RAW_OUTPUT) == 0)
        error_set(error, "the output " RAW_OUTPUT " has no history, because it never changes");
    else
        error_set(error, "the history has no output \"%s\"; leave out the name to see all outputs",
                  output->text);
    return NULL;
}
