/* The inside of a change, for the files that each carry out one kind of change. Only the loop's
 * thread may call, except where a comment says otherwise. */
#pragma once

#include "daemon/control/changes.h"
#include "daemon/control/live_changes.h"

struct change;

struct change_kind {
    enum message_type type; /* of its request and its answer; the history names it as the cause */

    /* Runs on a worker thread, and alters the change's outputs. */
    bool (*prepare)(struct change *change);

    /* Reports the outcome. If the change is `ok`, its outputs are live by now. */
    void (*conclude)(struct change *change);
};

/* From the start of its preparation to its end, a change is the only one that moves, except while
 * it is CHANGE_BUILDING. */
enum change_phase {
    CHANGE_QUEUED,
    CHANGE_PREPARING,
    CHANGE_PREPARED,
    CHANGE_BUILDING, /* its trial waits for programs */
    CHANGE_DECIDED,
};

struct change {
    struct change *next;
    struct changes *changes;
    const struct change_kind *kind;
    enum change_phase phase;

    /* The request */
    uint64_t client;
    struct name output, stream;
    struct stream_list streams;
    char *text;
    struct calibrator *calibrator;
    void (*on_done)(void); /* of a reload that no client asked for */

    /* The worker's until it is prepared. */
    uv_work_t work;
    /* The outputs as they are to be, which begin as a copy of the live ones. Once the change has
     * been made, these are the outputs that it has replaced. */
    struct outputs outputs;
    struct library *library; /* with the folder of stages as it is now, or NULL */
    struct settings *fresh;
    bool ok, saved;
    struct error error;

    uint64_t builds_awaited; /* the next trial waits until the engine has ended so many */

    /* The streams' records of the removed outputs, until their last jobs have ended. */
    struct stream_output **removed;
    size_t removed_count;
};

struct changes {
    struct frame_path *path;
    void (*on_prepared)(void *context);
    void *context;
    struct change *oldest;
    struct change *current; /* the one that no other may pass, or NULL */
    struct history *history;
    struct configured_outputs configured; /* the outputs as the settings last defined them */
    uint64_t highest_removed;             /* the highest revision of any output that was removed */
    struct log_limit limit;
};

/* The worker may read these while it prepares the change. */
static inline struct live_settings *change_live(const struct change *change) {
    return &change->changes->path->settings->live;
}

/* Appends a change to the queue, which owns it. */
struct change *change_add(struct changes *changes, const struct change_kind *kind, uint64_t client);

/* Builds and tries the new chains for what the live streams last sent, and clears `ok` if one
 * fails. Returns false while programs are being built. */
bool change_try(struct change *change);

/* Whether the change has to wait for an earlier one, because they concern the same output. */
bool change_must_wait(const struct change *change);

/* Brings the outputs of a change that is being built up to date, after another change has replaced
 * the live outputs `old`. Clears `ok` if the change is no longer possible. */
void change_rebase(struct change *change, const struct outputs *old);

void change_log(struct change *change, const struct error *line);

/* Sends the answer, with `revision` and `body`, if the change is `done`, and otherwise its error.
 */
void change_answer(struct change *change, bool done, uint64_t revision, const char *body);
