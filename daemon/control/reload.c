/* The change that reads the settings again. */
#include <stdlib.h>

#include "daemon/control/change.h"

static bool prepare_reload(struct change *change) {
    change->fresh = settings_create(change->changes->path->settings->arguments, &change->error);
    if (change->fresh) {
        outputs_clear(&change->outputs);
        change->outputs = change->fresh->live.outputs;
        change->fresh->live.outputs.count = 0;
    }
    return change->fresh;
}

/* The outputs have been exchanged already. This exchanges the rest of the live settings. */
static void take_settings(const struct frame_path *path, struct settings *fresh) {
    struct live_settings old = path->settings->live;
    path->settings->live = fresh->live;
    path->settings->live.outputs = old.outputs;
    fresh->live = old;
    fresh->live.outputs.count = 0;
    for (size_t i = 0; i < path->streams.count; i++)
        path->streams.streams[i]->rule =
            settings_rule(path->settings, &path->streams.streams[i]->name);
    network_review_topics(path->network);
}

/* Logs the line, and adds it to the client's report. */
static void report_line(FILE *report, int priority, const char *start, const char *rest) {
    log_line(priority, "%s%s", start, rest);
    fprintf(report, "%s%s%s", ftell(report) ? "\n" : "", start, rest);
}

static void report_undone(void *report, const char *command) {
    report_line(report, LOG_WARNING, "undid the live change: ", command);
}

static void conclude_reload(struct change *change) {
    struct changes *changes = change->changes;
    const struct settings *settings = changes->path->settings;
    char *text = NULL;
    size_t size = 0;
    FILE *report = must(open_memstream(&text, &size));
    if (change->ok) {
        take_settings(changes->path, change->fresh);
        report_line(report, LOG_INFO, "reloaded the settings", "");
        live_changes_find_undone(&changes->configured, &change->outputs, &settings->live.outputs,
                                 report_undone, report);
        configured_outputs_set(&changes->configured, &settings->live.outputs);
        struct error keys;
        if (settings_need_restart(settings, change->fresh, &keys))
            report_line(report, LOG_WARNING, "these changes need a restart: ", keys.text);
    } else {
        error_prefix(&change->error, "refused the reload, and the old settings run on");
        log_line(LOG_ERR, "%s", change->error.text);
    }
    fclose(report);
    if (change->on_done)
        change->on_done();
    else
        change_answer(change, change->ok, 0, must(text));
    free(text);
}

static const struct change_kind reload = {MESSAGE_RELOAD, prepare_reload, conclude_reload};

void changes_reload(struct changes *changes, void (*on_done)(void)) {
    for (const struct change *change = changes->oldest; change; change = change->next)
        if (change->on_done && change->phase == CHANGE_QUEUED)
            return;
    change_add(changes, &reload, 0)->on_done = on_done;
}

void changes_reload_for_client(struct changes *changes, uint64_t client) {
    change_add(changes, &reload, client);
}
