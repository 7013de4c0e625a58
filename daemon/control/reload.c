/* The change that reads the settings again. */
#include "daemon/control/change.h"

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

void changes_reload(struct changes *changes, void (*on_done)(void)) {
    for (const struct change *change = changes->oldest; change; change = change->next)
        if (change->on_done && !change->begun)
            return;
    change_add(changes, prepare_reload, conclude_reload)->on_done = on_done;
}
