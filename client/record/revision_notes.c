#include "client/record/revision_notes.h"

#include <stdlib.h>
#include <string.h>

#include "client/common/json_lookup.h"

enum { ANSWER_MS = 500 };

static json_object *find_entry(json_object *history, const char *instance, uint64_t revision) {
    json_object *entry = NULL, *found = NULL;
    for (size_t i = 0; (entry = item_at(history, "/revisions", i)); i++)
        found = count_at(entry, "/revision") == revision ? entry : found;
    return strcmp(text_at(history, "/instance"), instance) == 0 ? found : NULL;
}

static void fetch_history(struct revision_notes *notes, const char *at, const char *output) {
    char *text = NULL;
    if (rim_history(at, output, ANSWER_MS, &text, NULL))
        return;
    json_object_put(notes->history);
    notes->history = json_parse_object(text, strlen(text), "history", &(struct error){""});
    free(text);
}

/* `raw` has no history, and the daemon may have forgotten a revision or stopped. Then only the
 * chain is known. */
const char *revision_notes_describe(struct revision_notes *notes, const struct arguments *arguments,
                                    const struct name *output, const rim_result *result) {
    if (notes->text && notes->revision == result->revision && !result->restarted)
        return notes->text;
    const char *text = rim_result_header(result);
    json_object *header = json_parse_object(text, strlen(text), "header", &(struct error){""});
    const char *instance = text_at(header, "/instance");
    if (!find_entry(notes->history, instance, result->revision) && strcmp(output->text, "raw") != 0)
        fetch_history(notes, arguments->at, output->text);
    json_object *entry = find_entry(notes->history, instance, result->revision);
    json_object *line = must(json_object_new_object());
    json_add_text(line, "instance", instance);
    json_add_count(line, "revision", result->revision);
    json_add_text(line, "chain", result->chain);
    for (const char *const *key = (const char *const[]){"files", "cause", "time_ns", NULL};
         entry && *key; key++)
        json_object_object_add(line, *key, json_object_get(json_object_object_get(entry, *key)));
    json_object_put(header);
    free(notes->text);
    notes->revision = result->revision;
    return notes->text = json_finish(line);
}

void revision_notes_clear(struct revision_notes *notes) {
    json_object_put(notes->history);
    free(notes->text);
    *notes = (struct revision_notes){0};
}
