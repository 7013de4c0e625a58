#include "daemon/control/changes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct change {
    struct change *next;
    struct changes *changes;
    bool (*prepare)(struct change *change); /* fills in the outputs */
    void (*conclude)(struct change *change);
    bool begun, prepared;

    uint64_t client;
    struct name output;
    char *text;
    struct calibrator *calibrator;
    void (*on_done)(void);

    /* The worker's until it is prepared. */
    uv_work_t work;
    struct outputs outputs; /* as they are to be; it shares the chains that stay */
    struct settings *fresh;
    bool ok, saved;
    struct error error;
};

struct changes {
    struct changes_context with;
    struct change *oldest;
    uint64_t last_revision; /* the highest that any output has had */
    struct log_limit limit;
};

static struct live_settings *live_of(const struct change *change) {
    return &change->changes->with.settings->live;
}

static void log_change(struct change *change, const struct error *line) {
    log_limited(&change->changes->limit, change->ok ? LOG_INFO : LOG_WARNING, line->text);
}

static void answer(struct change *change, bool done, struct message *message, const char *body) {
    struct message refusal = {MESSAGE_ERROR, .reason = change->error};
    network_answer(change->changes->with.network, change->client, done ? message : &refusal,
                   done ? body : NULL);
}

/* One output's chain */

static bool prepare_set(struct change *change) {
    const struct live_settings *live = live_of(change);
    change->outputs = live->outputs;
    struct output *output =
        (struct output *)outputs_find(&change->outputs, &change->output, &change->error);
    if (!output)
        return false;
    if (output->on_demand)
        return FAIL(&change->error, "the output %s cannot be changed", output->name.text);
    output->chain = chain_is_edit(change->text)
                        ? chain_edit(output->chain, change->text, &change->error)
                        : chain_create(change->text, live->library, &change->error);
    return output->chain;
}

static void conclude_set(struct change *change) {
    const struct output *output = outputs_find(&live_of(change)->outputs, &change->output, NULL);
    struct error line;
    if (change->ok)
        error_set(&line, "%s is at revision %" PRIu64 ": %s", output->name.text, output->revision,
                  chain_text(output->chain));
    else
        error_set(&line, "refused a change of %s: %s", change->output.text, change->error.text);
    log_change(change, &line);
    answer(change, change->ok,
           &(struct message){MESSAGE_SET, .revision = output ? output->revision : 0},
           output ? chain_text(output->chain) : NULL);
}

/* A calibration */

static bool prepare_calibration(struct change *change) {
    const struct live_settings *live = live_of(change);
    change->outputs = live->outputs;
    change->saved = calibrator_save(change->calibrator, live, &change->error);
    for (size_t i = 0; change->saved && i < change->outputs.count; i++) {
        struct output *output = &change->outputs.items[i];
        if (chain_names_calibration(output->chain, &change->calibrator->name) &&
            !(output->chain =
                  chain_create(chain_text(output->chain), live->library, &change->error)))
            return false;
    }
    return change->saved;
}

/* After a change of size the first of dark and flat fits neither, and must be saved all the same.
 */
static void conclude_calibration(struct change *change) {
    struct error line;
    error_set(&line, "%s %s.tif%s%s%s", change->saved ? "saved" : "could not save",
              change->calibrator->name.text,
              change->ok      ? ""
              : change->saved ? ", but the chains keep the old one, and the daemon would not start "
                                "again, until this is mended: "
                              : ": ",
              change->ok ? "" : change->error.text,
              change->saved ? change->calibrator->remarks.text : "");
    log_change(change, &line);
    answer(change, change->saved, &(struct message){MESSAGE_CALIBRATE}, line.text);
}

/* The settings file */

static bool prepare_reload(struct change *change) {
    change->fresh = settings_create(change->changes->with.settings->arguments, &change->error);
    if (change->fresh) {
        change->outputs = change->fresh->live.outputs;
        change->fresh->live.outputs.count = 0;
    }
    return change->fresh;
}

static void conclude_reload(struct change *change) {
    const struct changes_context *with = &change->changes->with;
    struct error keys;
    if (change->ok) {
        struct live_settings old = with->settings->live;
        with->settings->live = change->fresh->live;
        with->settings->live.outputs = old.outputs;
        change->fresh->live = old;
        change->fresh->live.outputs.count = 0;
        for (size_t i = 0; i < with->stream_table->count; i++)
            with->stream_table->streams[i]->rule =
                settings_rule(with->settings, &with->stream_table->streams[i]->name);
        network_review_topics(with->network);
        log_line(LOG_INFO, "reloaded the settings");
    } else {
        log_line(LOG_ERR, "refused the reload, and the old settings run on: %s",
                 change->error.text);
    }
    if (change->ok && settings_need_restart(with->settings, change->fresh, &keys))
        log_line(LOG_WARNING, "these changes need a restart: %s", keys.text);
    change->on_done();
}

/* Trying and swapping */

/* Tries the job that the stream's last frame would become after the change, and refuses the change
 * if it would break an output that works now. False while programs are being built. */
static bool try_stream(struct change *change, const struct stream *stream) {
    const struct outputs *old = &live_of(change)->outputs;
    const struct output *taken[OUTPUTS_MAX];
    struct job_output tried[OUTPUTS_MAX];
    struct job job = {stream->geometry, tried};
    bool is_affected = false;
    for (size_t i = 0; i < change->outputs.count; i++) {
        const struct output *output = &change->outputs.items[i];
        if (output->on_demand || !output_takes(output, &stream->name))
            continue;
        is_affected |= !outputs_have_chain(old, output->chain);
        taken[job.output_count] = output;
        tried[job.output_count++].chain = output->chain;
    }
    if (!is_affected)
        return true;
    size_t count = job.output_count;
    enum submission verdict = engine_try(change->changes->with.engine, &job, stream->is_pinned);
    for (size_t i = 0; verdict != SUBMIT_LATER && change->ok && i < count; i++) {
        const struct output *before = outputs_find(old, &taken[i]->name, NULL);
        if (before && stream->failing[before - old->items])
            continue;
        if (job_chain_fits(&tried[i]) && verdict == SUBMIT_REFUSED)
            change->ok =
                FAIL(&change->error, "a frame of %s would not fit with all its results: %s",
                     stream->name.text, tried[i].error.text);
        else if (!job_chain_fits(&tried[i]) && !outputs_have_chain(old, taken[i]->chain))
            change->ok = FAIL(&change->error, "the output %s cannot take the frames of %s: %s",
                              taken[i]->name.text, stream->name.text, tried[i].error.text);
    }
    return verdict != SUBMIT_LATER;
}

/* Builds and tries the new chains for what the live streams last sent. */
static bool is_built(struct change *change) {
    const struct stream_table *stream_table = change->changes->with.stream_table;
    bool built = true;
    for (size_t i = 0; i < stream_table->count && change->ok; i++) {
        const struct stream *stream = stream_table->streams[i];
        if (stream->geometry.width && !stream_is_idle(stream, uv_hrtime()))
            built &= try_stream(change, stream);
    }
    return built;
}

static void discard(struct engine *engine, struct outputs *outputs, const struct outputs *kept) {
    for (size_t i = 0; i < outputs->count; i++)
        if (!outputs_have_chain(kept, outputs->items[i].chain))
            engine_forget(engine, outputs->items[i].chain);
    outputs_clear(outputs, kept);
}

/* Leaves the old outputs in the change. */
static void swap(struct changes *changes, struct change *change) {
    struct outputs *live = &live_of(change)->outputs, old = *live;
    int origins[OUTPUTS_MAX];
    *live = change->outputs;
    change->outputs = old;
    for (size_t i = 0; i < live->count; i++) {
        struct output *output = &live->items[i];
        const struct output *before = outputs_find(&old, &output->name, NULL);
        origins[i] = before ? (int)(before - old.items) : -1;
        output->revision = before ? before->revision + !chain_equal(before->chain, output->chain)
                                  : changes->last_revision + 1;
        changes->last_revision = MAX(changes->last_revision, output->revision);
    }
    for (size_t i = 0; i < changes->with.stream_table->count; i++)
        stream_rearrange(changes->with.stream_table->streams[i], origins, live->count);
}

static void finish(struct changes *changes, struct change *change) {
    changes->oldest = change->next;
    if (change->ok)
        swap(changes, change);
    discard(changes->with.engine, &change->outputs, &live_of(change)->outputs);
    change->conclude(change);
    settings_destroy(change->fresh);
    calibrator_destroy(change->calibrator);
    free(change->text);
    free(change);
}

static void prepare(uv_work_t *work) {
    struct change *change = work->data;
    change->ok = change->prepare(change);
}

static void after_preparing(uv_work_t *work, int status) {
    (void)status;
    struct change *change = work->data;
    change->prepared = true;
    change->changes->with.on_prepared(change->changes->with.context);
}

bool changes_advance(struct changes *changes) {
    for (struct change *change = NULL; (change = changes->oldest); finish(changes, change)) {
        if (!change->begun)
            uv_queue_work(changes->with.loop, &change->work, prepare, after_preparing);
        change->begun = true;
        /* No chain may go while anything is being built from it. */
        if (!change->prepared || !is_built(change) || engine_is_building(changes->with.engine))
            return false;
        if (change->ok && engine_usage(changes->with.engine).jobs)
            return true;
    }
    return false;
}

/* Asking */

static struct change *add(struct changes *changes, bool (*prepare_it)(struct change *),
                          void (*conclude)(struct change *)) {
    struct change *change = must(malloc(sizeof *change)), **end = &changes->oldest;
    *change = (struct change){NULL, changes, prepare_it, conclude, .work.data = change};
    while (*end)
        end = &(*end)->next;
    return *end = change;
}

void changes_set(struct changes *changes, uint64_t client, const struct name *output,
                 const char *text) {
    struct change *change = add(changes, prepare_set, conclude_set);
    change->client = client;
    change->output = *output;
    change->text = must(strdup(text));
}

void changes_calibrate(struct changes *changes, struct calibrator *calibrator) {
    struct change *change = add(changes, prepare_calibration, conclude_calibration);
    change->client = calibrator->client;
    change->calibrator = calibrator;
}

void changes_reload(struct changes *changes, void (*on_done)(void)) {
    for (const struct change *change = changes->oldest; change; change = change->next)
        if (change->on_done && !change->begun)
            return;
    add(changes, prepare_reload, conclude_reload)->on_done = on_done;
}

struct changes *changes_create(const struct changes_context *context) {
    struct changes *changes = must(malloc(sizeof *changes));
    *changes = (struct changes){*context, .last_revision = 1};
    return changes;
}

void changes_destroy(struct changes *changes) {
    free(changes);
}

bool changes_are_done(const struct changes *changes) {
    return !changes->oldest;
}
