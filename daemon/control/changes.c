#include "daemon/control/changes.h"

#include <stdlib.h>

#include "daemon/control/change.h"

void change_log(struct change *change, const struct error *line) {
    log_limited(&change->changes->limit, change->ok ? LOG_INFO : LOG_WARNING, line->text);
}

void change_answer(struct change *change, bool done, struct message *message, const char *body) {
    struct message refusal = {MESSAGE_ERROR, .reason = change->error};
    network_answer(change->changes->path->network, change->client, done ? message : &refusal,
                   done ? body : NULL);
}

static void discard(struct engine *engine, struct outputs *outputs, const struct outputs *kept) {
    for (size_t i = 0; i < outputs->count; i++)
        if (outputs->items[i].chain && !outputs_have_chain(kept, outputs->items[i].chain))
            engine_forget(engine, outputs->items[i].chain);
    outputs_clear(outputs);
}

/* Leaves the old outputs in the change. */
static void swap(struct changes *changes, struct change *change) {
    struct outputs *live = &change_live(change)->outputs, old = *live;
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
    discard(changes->path->engine, &change->outputs, &change_live(change)->outputs);
    change->conclude(change);
    settings_destroy(change->fresh);
    calibrator_destroy(change->calibrator);
    free(change->text);
    free(change);
}

static void prepare_on_worker(uv_work_t *work) {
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
            uv_queue_work(changes->path->loop, &change->work, prepare_on_worker, after_preparing);
        change->begun = true;
        if (!change->prepared || !change_try(change))
            return;
    }
}

struct change *change_add(struct changes *changes, bool (*prepare)(struct change *),
                          void (*conclude)(struct change *)) {
    struct change *change = must(malloc(sizeof *change)), **end = &changes->oldest;
    *change = (struct change){NULL, changes, prepare, conclude, .work.data = change};
    while (*end)
        end = &(*end)->next;
    return *end = change;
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
