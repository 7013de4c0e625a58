#include "daemon/settings/sections.h"

#include <inttypes.h>
#include <string.h>

#include "proto/base/quantity.h"
#include "proto/base/words.h"

struct section_reader {
    const struct settings_entries *entries;
    struct live_settings *live;
    const struct settings_entry *chains[OUTPUTS_MAX], *headings[OUTPUTS_MAX]; /* by output */
};

static bool read_frame_step(const char *text, uint64_t *step, struct error *error) {
    int64_t number = FRAME_STEP_ANY;
    if (strcasecmp(text, "any") != 0 && !integer_parse(text, 1, INT64_C(1) << 53, &number, error))
        return FAIL(
            error,
            "\"%.64s\" is not a valid step between frame numbers; give a whole number from 1 up, "
            "or \"any\"",
            text);
    *step = (uint64_t)number;
    return true;
}

static bool read_stream(struct section_reader *reader, const struct settings_entry *entry,
                        struct error *error) {
    enum { OVERFLOW, SHARED, FRAME_STEP, SLOW_READERS };
    static const char *const keys[] = {"overflow", "shared", "frame-step", "slow-readers", NULL};
    struct live_settings *live = reader->live;
    if (!entry->key) {
        if (live->stream_count == STREAMS_MAX)
            return FAIL(error, "the limit is %d streams", STREAMS_MAX);
        live->streams[live->stream_count++] =
            (struct stream_section){entry->name, settings_default_rule(live)};
        return true;
    }
    for (const struct settings_entry *earlier = entry - 1; earlier->key; earlier--)
        if (strcasecmp(earlier->key, entry->key) == 0)
            return FAIL(error, "it is on line %d already; keep one", earlier->line);
    struct stream_rule *rule = &live->streams[live->stream_count - 1].rule;
    switch (word_find(entry->key, keys, "key", error)) {
    case OVERFLOW:
        return overflow_parse(entry->value, &rule->overflow, error);
    case SHARED:
        return yes_or_no_parse(entry->value, &rule->shared, error);
    case FRAME_STEP:
        return read_frame_step(entry->value, &rule->frame_step, error);
    case SLOW_READERS:
        return slow_readers_parse(entry->value, &rule->slow_readers, error);
    default:
        return false;
    }
}

static bool add_output(struct section_reader *reader, const struct name *name,
                       const struct settings_entry *heading, struct error *error) {
    struct outputs *outputs = &reader->live->outputs;
    if (!outputs_check_new(outputs, name, error))
        return false;
    reader->headings[outputs->count] = heading;
    outputs->items[outputs->count++] = (struct output){*name, .revision = 1};
    return true;
}

static bool add_streams(struct output *output, const char *text, struct error *error) {
    do {
        size_t length = strcspn(text, ", \t");
        if (!stream_list_add(&output->streams, text, length, error))
            return false;
        text += length + strspn(text + length, ", \t");
    } while (*text);
    return true;
}

static bool read_output(struct section_reader *reader, const struct settings_entry *entry,
                        struct error *error) {
    static const char *const keys[] = {"stream", "chain", NULL};
    if (!entry->key)
        return add_output(reader, &entry->name, entry, error);
    size_t index = reader->live->outputs.count - 1;
    int key = word_find(entry->key, keys, "key", error);
    if (key <= 0)
        return key == 0 && add_streams(&reader->live->outputs.items[index], entry->value, error);
    if (reader->chains[index])
        return FAIL(error, "it is on line %d already; keep one", reader->chains[index]->line);
    reader->chains[index] = entry;
    return true;
}

/* The `chain` of [daemon] belongs to the output main. That output is also created if the settings
 * define no other output. */
static bool add_main(struct section_reader *reader, const struct settings_entry *chain,
                     struct error *error) {
    struct outputs *outputs = &reader->live->outputs;
    const struct name name = {DEFAULT_OUTPUT};
    if (!chain && outputs->count)
        return true;
    if (!outputs_find(outputs, &name, NULL) && !add_output(reader, &name, NULL, error))
        return false;
    const struct settings_entry **own =
        &reader->chains[outputs_find(outputs, &name, NULL) - outputs->items];
    if (*own && chain && chain->line)
        return FAIL(error, "[output main] has a chain too, on line %d; keep one", (*own)->line);
    *own = chain;
    return true;
}

static bool create_chains(struct section_reader *reader, struct error *error) {
    struct outputs *outputs = &reader->live->outputs;
    for (size_t i = 0; i < outputs->count; i++) {
        const struct settings_entry *chain = reader->chains[i];
        if (!chain && reader->headings[i]) {
            error_set(error,
                      "this output has no chain; add a line such as \"chain = " DEFAULT_CHAIN "\"");
            return entry_blame(reader->entries, reader->headings[i], error);
        }
        if (!(outputs->items[i].chain =
                  chain_create(chain ? chain->value : DEFAULT_CHAIN, reader->live->library, error)))
            return chain && entry_blame(reader->entries, chain, error);
    }
    outputs->items[outputs->count++] =
        (struct output){{RAW_OUTPUT}, chain_create("copy", reader->live->library, error), 1, true};
    return true;
}

bool sections_read(const struct settings_entries *entries, struct live_settings *live,
                   struct error *error) {
    struct section_reader reader = {entries, live};
    const struct settings_entry *chain = NULL;
    for (const struct settings_entry *entry = entries->items;
         entry && entry < entries->items + entries->count; entry++) {
        if (entry->section == SECTION_DAEMON)
            chain = entry->key && strcmp(entry->key, "chain") == 0 ? entry : chain;
        else if (!(entry->section == SECTION_STREAM ? read_stream : read_output)(&reader, entry,
                                                                                 error))
            return entry_blame(entries, entry, error);
    }
    if (!add_main(&reader, chain, error))
        return chain && entry_blame(entries, chain, error);
    return create_chains(&reader, error);
}

static void write_stream(FILE *out, const struct live_settings *live,
                         const struct stream_section *stream) {
    const struct stream_rule *rule = &stream->rule;
    fprintf(out, "\n[stream %s]\noverflow = %s\nshared = %s\n", stream->name.text,
            overflow_names[rule->overflow], rule->shared ? "yes" : "no");
    if (rule->slow_readers || live->slow_readers)
        fprintf(out, "slow-readers = %s\n", slow_readers_names[rule->slow_readers]);
    if (rule->frame_step == FRAME_STEP_ANY)
        fputs("frame-step = any\n", out);
    else if (rule->frame_step > 1)
        fprintf(out, "frame-step = %" PRIu64 "\n", rule->frame_step);
}

void sections_write(FILE *out, const struct live_settings *live) {
    for (size_t i = 0; i < live->stream_count; i++)
        write_stream(out, live, &live->streams[i]);
    for (size_t i = 0; i < live->outputs.count; i++) {
        const struct output *output = &live->outputs.items[i];
        if (output->on_demand)
            continue;
        fprintf(out, "\n[output %s]\n", output->name.text);
        for (size_t j = 0; j < output->streams.count; j++)
            fprintf(out, "stream = %s\n", output->streams.names[j].text);
        fprintf(out, "chain = %s\n", chain_text(output->chain));
    }
}
