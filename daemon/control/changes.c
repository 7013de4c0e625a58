#include "daemon/control/changes.h"

#include <stdlib.h>

#include "daemon/control/change.h"

void change_log(struct change *change, const struct error *line) {
    log_limited(&change->changes->limit, change->ok ? LOG_INFO : LOG_WARNING, line->text);
}

void change_answer(struct change *change, bool done, uint64_t revision, const char *body) {
    struct message answer = {change->kind->type, .revision = revision};
    struct message refusal = {MESSAGE_ERROR, .reason = change->error};
    network_answer(change->changes->path->network, change->client, done ? &answer : &refusal,
                   done ? body : NULL);
}

static void discard(struct engine *engine, struct outputs *outputs, const struct outputs *kept) {
    for (size_t i = 0; i < outputs->count; i++)
        if (outputs->items[i].chain && !outputs_have_chain(kept, outputs->items[i].chain))
            engine_forget(engine, outputs->items[i].chain);
    outputs_clear(outputs);
}

/* Keeps the stream's records of the outputs that are no longer live. */
static void hold_removed(struct change *change, struct stream *stream) {
    for (size_t i = 0; i < change->outputs.count; i++) {
        if (outputs_find(&change_live(change)->outputs, &change->outputs.items[i].name, NULL))
            continue;
        change->removed = must(reallocarray((void *)change->removed, change->removed_count + 1,
                                            sizeof(struct stream_output *)));
        change->removed[change->removed_count++] = stream_output_share(stream_output(stream, i));
    }
}

/* A new output starts above the revisions of all removed outputs. So a name never has one revision
 * twice, although the daemon keeps no list of the names that it has had. */
static void number_revisions(struct changes *changes, const struct outputs *old,
                             struct outputs *live) {
    for (struct output *output = live->items; output < live->items + live->count; output++) {
        const struct output *before = outputs_find(old, &output->name, NULL);
        output->revision = before ? before->revision + !chain_equal(before->chain, output->chain)
                                  : changes->highest_removed + 1;
    }
    for (size_t i = 0; i < old->count; i++)
        if (!outputs_find(live, &old->items[i].name, NULL))
            changes->highest_removed = MAX(changes->highest_removed, old->items[i].revision);
}

/* This does not wait for the next frame, because a second change may restore the chain first. */
static void drop_outdated_state(const struct stream_table *table, size_t index,
                                const struct output *before, const struct output *after) {
    bool keeps = chain_keeps_state(before->chain, after->chain);
    for (size_t i = 0; i < table->count; i++)
        if (!keeps || !output_takes(after, &table->streams[i]->name))
            stream_output_reset(stream_output(table->streams[i], index));
}

/* Leaves the old outputs in the change. */
static void swap(struct changes *changes, struct change *change) {
    struct outputs *live = &change_live(change)->outputs, old = *live;
    int origins[OUTPUTS_MAX];
    *live = change->outputs;
    change->outputs = old;
    number_revisions(changes, &old, live);
    history_record(changes->history, live, message_type_names[change->kind->type]);
    for (size_t i = 0; i < live->count; i++) {
        const struct output *before = outputs_find(&old, &live->items[i].name, NULL);
        origins[i] = before ? (int)(before - old.items) : -1;
        if (before)
            drop_outdated_state(&changes->path->streams, (size_t)origins[i], before,
                                &live->items[i]);
    }
    for (size_t i = 0; i < changes->path->streams.count; i++) {
        hold_removed(change, changes->path->streams.streams[i]);
        stream_rearrange(changes->path->streams.streams[i], origins, live->count);
    }
    for (struct change *other = changes->oldest; other; other = other->next)
        if (other->phase == CHANGE_BUILDING && other->ok)
            change_rebase(other, &old);
}

/* Whether the removed outputs have delivered their last results. Their subscribers are told of the
 * removal only after that. */
static bool release_removed(struct change *change) {
    while (change->removed_count && change->removed[change->removed_count - 1]->users == 1)
        stream_output_release(change->removed[--change->removed_count]);
    return !change->removed_count;
}

static void finish(struct changes *changes, struct change *change) {
    struct change **link = &changes->oldest;
    while (*link != change)
        link = &(*link)->next;
    *link = change->next;
    if (change->ok)
        network_review_topics(changes->path->network);
    change->kind->conclude(change);
    discard(changes->path->engine, &change->outputs, &change_live(change)->outputs);
    library_release(change->library);
    settings_destroy(change->fresh);
    calibrator_destroy(change->calibrator);
    free((void *)change->removed);
    free(change->text);
    free(change);
}

static void prepare_on_worker(uv_work_t *work) {
    struct change *change = work->data;
    change->outputs = outputs_copy(&change_live(change)->outputs);
    change->ok = change->kind->prepare(change) &&
                 (change->fresh ||
                  settings_check_outputs(change_live(change), &change->outputs, &change->error));
}

static void after_preparing(uv_work_t *work, int status) {
    (void)status;
    struct change *change = work->data;
    struct live_settings *live = change_live(change);
    if (change->library) { /* for the answer to `stages` */
        library_release(live->library);
        live->library = library_share(change->library);
    }
    change->phase = CHANGE_PREPARED;
    change->changes->on_prepared(change->changes->context);
}

/* Takes the change as far as it can go now. Returns whether it has ended. */
static bool advance(struct changes *changes, struct change *change) {
    if (change->phase == CHANGE_QUEUED && !change_must_wait(change)) {
        change->phase = CHANGE_PREPARING;
        uv_queue_work(changes->path->loop, &change->work, prepare_on_worker, after_preparing);
    }
    if (change->phase == CHANGE_PREPARED || change->phase == CHANGE_BUILDING) {
        change->phase = change_try(change) ? CHANGE_DECIDED : CHANGE_BUILDING;
        if (change->phase == CHANGE_DECIDED && change->ok)
            swap(changes, change);
    }
    bool has_ended = change->phase == CHANGE_DECIDED && release_removed(change);
    bool may_be_passed = change->phase == CHANGE_QUEUED || change->phase == CHANGE_BUILDING;
    changes->current = has_ended || may_be_passed ? NULL : change;
    if (has_ended)
        finish(changes, change);
    return has_ended;
}

void changes_advance(struct changes *changes) {
    if (changes->current)
        advance(changes, changes->current);
    for (struct change *change = changes->oldest; change && !changes->current;)
        change = advance(changes, change) ? changes->oldest : change->next;
}

struct change *change_add(struct changes *changes, const struct change_kind *kind,
                          uint64_t client) {
    struct change *change = must(malloc(sizeof *change)), **end = &changes->oldest;
    *change = (struct change){NULL, changes, kind, .client = client, .work.data = change};
    while (*end)
        end = &(*end)->next;
    return *end = change;
}

struct changes *changes_create(struct frame_path *path, void (*on_prepared)(void *context),
                               void *context) {
    struct changes *changes = must(malloc(sizeof *changes));
    *changes = (struct changes){path, on_prepared, context,
                                .history = history_create(&path->settings->instance)};
    history_record(changes->history, &path->settings->live.outputs, "start");
    configured_outputs_set(&changes->configured, &path->settings->live.outputs);
    return changes;
}

void changes_destroy(struct changes *changes) {
    configured_outputs_clear(&changes->configured);
    history_destroy(changes->history);
    free(changes);
}

const struct history *changes_history(const struct changes *changes) {
    return changes->history;
}

bool changes_are_done(const struct changes *changes) {
    return !changes->oldest;
}
