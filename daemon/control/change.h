/* The inside of a change, for the files that each carry out one kind of change. Only the loop's
 * thread may call, except where a comment says otherwise. */
#pragma once

#include "daemon/control/changes.h"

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

/* Any thread may read these while the change is being prepared. */
static inline struct live_settings *change_live(const struct change *change) {
    return &change->changes->path->settings->live;
}

/* Appends a change to the queue, which owns it. `prepare` runs on a worker thread. */
struct change *change_add(struct changes *changes, bool (*prepare)(struct change *),
                          void (*conclude)(struct change *));

/* Builds and tries the new chains for what the live streams last sent, and clears `ok` if one
 * fails. Returns false while programs are being built. */
bool change_try(struct change *change);

void change_log(struct change *change, const struct error *line);

/* Sends `message` and `body` if the change is `done`, and otherwise the change's error. */
void change_answer(struct change *change, bool done, struct message *message, const char *body);
