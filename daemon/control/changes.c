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
    struct frame_path *path;
    void (*on_prepared)(void *context);
    void *context;
    struct change *oldest;
    uint64_t last_revision; /* the highest that any output has had */
    struct log_limit limit;
};

static struct live_settings *live_of(const struct change *change) {
    return &change->changes->path->settings->live;
}

static void log_change(struct change *change, const struct error *line) {
    log_limited(&change->changes->limit, change->ok ? LOG_INFO : LOG_WARNING, line->text);
}

static void answer(struct change *change, bool done, struct message *message, const char *body) {
    struct message refusal = {MESSAGE_ERROR, .reason = change->error};
    network_answer(change->changes->path->network, change->client, done ? message : &refusal,
                   done ? body : NULL);
}

/* Takes `chain`, which may be NULL after an error. */
static bool replace_chain(struct output *output, struct chain *chain) {
    chain_release(output->chain);
    output->chain = chain;
    return chain;
}

/* One output's chain */

static bool prepare_set(struct change *change) {
    const struct live_settings *live = live_of(change);
    change->outputs = outputs_copy(&live->outputs);
    struct output *output =
        (struct output *)outputs_find(&change->outputs, &change->output, &change->error);
    if (!output)
        return false;
    if (output->on_demand)
        return FAIL(&change->error, "the output %s cannot be changed", output->name.text);
    return replace_chain(output, chain_is_edit(change->text)
                                     ? chain_edit(output->chain, change->text, &change->error)
                                     : chain_create(change->text, live->library, &change->error));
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
    if (change->ok)
        network_review_topics(change->changes->path->network);
    answer(change, change->ok,
           &(struct message){MESSAGE_SET, .revision = output ? output->revision : 0},
           output ? chain_text(output->chain) : NULL);
}

/* A calibration */

static bool prepare_calibration(struct change *change) {
    const struct live_settings *live = live_of(change);
    change->outputs = outputs_copy(&live->outputs);
    change->saved = calibrator_save(change->calibrator, live, &change->error);
    for (size_t i = 0; change->saved && i < change->outputs.count; i++) {
        struct output *output = &change->outputs.items[i];
        if (chain_names_calibration(output->chain, &change->calibrator->name) &&
            !replace_chain(output,
                           chain_create(chain_text(output->chain), live->library, &change->error)))
            return false;
    }
    return change->saved;
}

/* After the frame size has changed, the new dark does not fit the old flat, or the reverse. The
 * file is saved anyway, so that the user can then take the other one. */
static void conclude_calibration(struct change *change) {
    struct error line;
    error_set(&line, "%s %s.tif%s%s%s", change->saved ? "saved" : "could not save",
              change->calibrator->name.text,
              change->ok      ? ""
              : change->saved ? ", but the chains keep the old one, and the daemon would not start "
                                "again, until this is corrected: "
                              : ": ",
              change->ok ? "" : change->error.text,
              change->saved ? change->calibrator->remarks.text : "");
    log_change(change, &line);
    answer(change, change->saved, &(struct message){MESSAGE_CALIBRATE}, line.text);
}

/* The settings file */

static bool prepare_reload(struct change *change) {
    change->fresh = settings_create(change->changes->path->settings->arguments, &change->error);
    if (change->fresh) {
        change->outputs = change->fresh->live.outputs;
        change->fresh->live.outputs.count = 0;
    }
    return change->fresh;
}

static void conclude_reload(struct change *change) {
    const struct frame_path *path = change->changes->path;
    struct error keys;
    if (change->ok) {
        struct live_settings old = path->settings->live;
        path->settings->live = change->fresh->live;
        path->settings->live.outputs = old.outputs;
        change->fresh->live = old;
        change->fresh->live.outputs.count = 0;
        for (size_t i = 0; i < path->streams.count; i++)
            path->streams.streams[i]->rule =
                settings_rule(path->settings, &path->streams.streams[i]->name);
        network_review_topics(path->network);
        log_line(LOG_INFO, "reloaded the settings");
    } else {
        log_line(LOG_ERR, "refused the reload, and the old settings run on: %s",
                 change->error.text);
    }
    if (change->ok && settings_need_restart(path->settings, change->fresh, &keys))
        log_line(LOG_WARNING, "these changes need a restart: %s", keys.text);
    change->on_done();
}

/* Trying and swapping */

/* The stream's state for the running output of this name, or NULL if the output is new. */
static const struct stream_output *state_before(const struct change *change, struct stream *stream,
                                                const struct name *name) {
    const struct outputs *old = &live_of(change)->outputs;
    const struct output *before = outputs_find(old, name, NULL);
    return before ? stream_output(stream, (size_t)(before - old->items)) : NULL;
}

/* Refuses the change only if it would break an output that works now. */
static void judge_output(struct change *change, struct stream *stream, const struct output *output,
                         const struct job_output *tried) {
    const struct stream_output *before = state_before(change, stream, &output->name);
    if (tried->state != OUTPUT_ERROR || (before && before->failing))
        return;
    if (tried->instance)
        change->ok = FAIL(&change->error, "a frame of %s would not fit with all its results: %s",
                          stream->name.text, tried->error.text);
    else if (!outputs_have_chain(&live_of(change)->outputs, output->chain))
        change->ok = FAIL(&change->error, "the output %s cannot take the frames of %s: %s",
                          output->name.text, stream->name.text, tried->error.text);
}

/* Tries the job that the stream's last frame would become after the change. False while programs
 * are being built. */
static bool try_stream(struct change *change, struct stream *stream) {
    struct job_output tried[OUTPUTS_MAX] = {0};
    struct instance *instances[OUTPUTS_MAX] = {0};
    struct job job = {stream->geometry, tried, change->outputs.count};
    bool is_affected = false;
    for (size_t i = 0; i < job.output_count; i++) {
        const struct output *output = &change->outputs.items[i];
        if (output->on_demand || !output_takes(output, &stream->name))
            continue;
        const struct stream_output *before = state_before(change, stream, &output->name);
        instances[i] = before && before->instance ? instance_share(before->instance) : NULL;
        tried[i] = (struct job_output){output->chain, &instances[i]};
        is_affected |= !outputs_have_chain(&live_of(change)->outputs, output->chain);
    }
    bool is_decided = !is_affected || engine_try(change->changes->path->engine, &job,
                                                 stream->is_pinned) != SUBMIT_LATER;
    for (size_t i = 0; i < job.output_count; i++) {
        if (is_decided && change->ok)
            judge_output(change, stream, &change->outputs.items[i], &tried[i]);
        instance_release(instances[i]);
    }
    job_clear(&job);
    return is_decided;
}

/* Builds and tries the new chains for what the live streams last sent. */
static bool is_built(struct change *change) {
    const struct stream_table *table = &change->changes->path->streams;
    bool built = true;
    for (size_t i = 0; i < table->count && change->ok; i++) {
        struct stream *stream = table->streams[i];
        if (stream->geometry.width && !stream_is_idle(stream, uv_hrtime()))
            built &= try_stream(change, stream);
    }
    return built;
}

static void discard(struct engine *engine, struct outputs *outputs, const struct outputs *kept) {
    for (size_t i = 0; i < outputs->count; i++)
        if (outputs->items[i].chain && !outputs_have_chain(kept, outputs->items[i].chain))
            engine_forget(engine, outputs->items[i].chain);
    outputs_clear(outputs);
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
    for (size_t i = 0; i < changes->path->streams.count; i++)
        stream_rearrange(changes->path->streams.streams[i], origins, live->count);
}

static void finish(struct changes *changes, struct change *change) {
    changes->oldest = change->next;
    if (change->ok)
        swap(changes, change);
    discard(changes->path->engine, &change->outputs, &live_of(change)->outputs);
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
    change->changes->on_prepared(change->changes->context);
}

void changes_advance(struct changes *changes) {
    for (struct change *change = NULL; (change = changes->oldest); finish(changes, change)) {
        if (!change->begun)
            uv_queue_work(changes->path->loop, &change->work, prepare, after_preparing);
        change->begun = true;
        if (!change->prepared || !is_built(change))
            return;
    }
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

struct changes *changes_create(struct frame_path *path, void (*on_prepared)(void *context),
                               void *context) {
    struct changes *changes = must(malloc(sizeof *changes));
    *changes = (struct changes){path, on_prepared, context, .last_revision = 1};
    return changes;
}

void changes_destroy(struct changes *changes) {
    free(changes);
}

bool changes_are_done(const struct changes *changes) {
    return !changes->oldest;
}
