/* The changes that concern one output: `set`, `add`, `remove` and `reset`. */
#include <inttypes.h>
#include <string.h>

#include "daemon/control/change.h"

/* The output that the change names, among the change's own outputs. NULL on an error. */
static struct output *find_output(struct change *change) {
    const struct output *output = outputs_find(&change->outputs, &change->output, &change->error);
    return output ? &change->outputs.items[output - change->outputs.items] : NULL;
}

static void log_refusal(struct change *change) {
    struct error line;
    error_set(&line, "refused a change of %s: %s", change->output.text, change->error.text);
    change_log(change, &line);
}

/* Setting a chain */

/* A whole chain has the user's stages as they are now. Running chains keep the stages they have. */
static struct chain *create_chain(struct change *change) {
    change->library = settings_scan_stages(change_live(change));
    return chain_create(change->text, change->library, &change->error);
}

static bool prepare_set(struct change *change) {
    struct output *output = find_output(change);
    if (!output && !chain_is_edit(change->text))
        error_set(&change->error, "%s (`rimlight set --new` adds an output)", change->error.text);
    if (!output)
        return false;
    if (output->on_demand)
        return FAIL(&change->error, "the output %s cannot be changed", output->name.text);
    return output_replace_chain(output,
                                chain_is_edit(change->text)
                                    ? chain_edit(output->chain, change->text, &change->error)
                                    : create_chain(change));
}

static bool prepare_add(struct change *change) {
    struct outputs *outputs = &change->outputs;
    const struct output *existing = outputs_find(outputs, &change->output, NULL);
    if (existing && !existing->on_demand)
        return FAIL(&change->error,
                    "there is an output %s already; choose another name, or change it with "
                    "`rimlight set` without --new",
                    change->output.text);
    if (!outputs_check_new(outputs, &change->output, &change->error))
        return false;
    if (chain_is_edit(change->text))
        return FAIL(&change->error, "a new output needs a whole chain, such as '" DEFAULT_CHAIN
                                    "', and not STAGE.OPTION=VALUE");
    struct output output = {change->output, create_chain(change), .streams = change->streams};
    outputs_add(outputs, &output);
    return output.chain;
}

static void conclude_set(struct change *change) {
    const struct live_settings *live = change_live(change);
    if (!change->ok) {
        log_refusal(change);
        change_answer(change, false, 0, NULL);
        return;
    }
    const struct output *output = outputs_find(&live->outputs, &change->output, NULL);
    struct error line;
    error_set(&line, "%s is at revision %" PRIu64 ": %s", output->name.text, output->revision,
              chain_text(output->chain));
    change_log(change, &line);
    change_answer(change, true, output->revision, chain_text(output->chain));
}

/* Removing */

static bool prepare_remove(struct change *change) {
    struct outputs *outputs = &change->outputs;
    struct output *output = find_output(change);
    if (!output)
        return false;
    const char *name = output->name.text;
    if (output->on_demand)
        return FAIL(
            &change->error,
            "the output %s cannot be removed; it costs nothing while nobody subscribes to it",
            name);
    const struct endpoint_list *publish = &change->changes->path->settings->endpoints.publish;
    for (size_t i = 0; i < publish->count; i++)
        if (name_equal(&publish->items[i].topic.output, &output->name))
            return FAIL(
                &change->error,
                "the output %s cannot be removed, because the publish endpoint %s sends it; "
                "take that endpoint out of the settings, and restart the daemon",
                name, endpoint_text(&publish->items[i]).text);
    /* Settings without an output would get the default one, so `config` could not print this. */
    if (outputs->count == 2)
        return FAIL(
            &change->error,
            "the output %s cannot be removed, because it is the only one; first add another "
            "with `rimlight set --new`",
            name);
    chain_release(output->chain);
    memmove(output, output + 1,
            (size_t)(outputs->items + --outputs->count - output) * sizeof *output);
    return true;
}

/* Logs `line` and answers with it, or else logs and sends the change's error. */
static void report(struct change *change, const struct error *line) {
    if (change->ok)
        change_log(change, line);
    else
        log_refusal(change);
    change_answer(change, change->ok, 0, line->text);
}

static void conclude_remove(struct change *change) {
    struct error line;
    error_set(&line, "removed the output %s", change->output.text);
    report(change, &line);
}

/* Resetting */

static bool prepare_reset(struct change *change) {
    struct topic topic = {change->stream, change->output};
    return *topic.stream.text ? outputs_find_topic(&change->outputs, &topic, &change->error)
                              : find_output(change);
}

/* A stream that has sent no frame yet is known if the settings or the output name it. */
static bool check_stream(const struct frame_path *path, const struct output *output,
                         const struct name *name, struct error *error) {
    const struct live_settings *live = &path->settings->live;
    bool is_known =
        stream_table_find(&path->streams, name) || stream_list_has(&output->streams, name);
    for (size_t i = 0; i < live->stream_count; i++)
        is_known |= name_equal(&live->streams[i].name, name);
    return is_known ||
           FAIL(error, "unknown stream \"%s\"; `rimlight status` lists those that have sent frames",
                name->text);
}

/* `only` is NULL for all streams. */
static void reset_streams(const struct stream_table *table, size_t output,
                          const struct name *only) {
    for (size_t i = 0; i < table->count; i++)
        if (!only || name_equal(&table->streams[i]->name, only))
            stream_output_reset(stream_output(table->streams[i], output));
}

static void conclude_reset(struct change *change) {
    const struct frame_path *path = change->changes->path;
    const struct outputs *outputs = &path->settings->live.outputs;
    const struct output *output = outputs_find(outputs, &change->output, NULL);
    const struct name *only = *change->stream.text ? &change->stream : NULL;
    struct error line = {""};
    change->ok = change->ok && (!only || check_stream(path, output, only, &change->error));
    if (change->ok)
        reset_streams(&path->streams, (size_t)(output - outputs->items), only);
    if (change->ok && chain_stateful_stage(output->chain)) {
        error_set(&line, "%s starts again with the next frame of %s", output->name.text,
                  only ? only->text : "each stream");
    } else if (change->ok) {
        error_set(&line, "%s has nothing to reset, because none of its stages keeps earlier frames",
                  output->name.text);
    }
    report(change, &line);
}

void changes_change_output(struct changes *changes, uint64_t client, const struct message *request,
                           const char *text) {
    static const struct change_kind kinds[] = {{MESSAGE_SET, prepare_set, conclude_set},
                                               {MESSAGE_ADD, prepare_add, conclude_set},
                                               {MESSAGE_REMOVE, prepare_remove, conclude_remove},
                                               {MESSAGE_RESET, prepare_reset, conclude_reset}};
    const struct change_kind *kind = kinds;
    while (kind->type != request->type)
        kind++;
    struct change *change = change_add(changes, kind, client);
    change->output = request->name;
    change->stream = request->stream;
    change->streams = request->streams;
    change->text = must(strdup(text));
}
