/* The daemon's settings, from its flags and its settings file. One thread at a time. */
#pragma once

#include <stdio.h>

#include "daemon/net/access.h"
#include "daemon/settings/output.h"
#include "daemon/settings/stream_rule.h"
#include "kernels/graph/library.h"
#include "proto/files/settings_file.h"

enum action {
    ACTION_RUN,
    ACTION_CHECK,
    ACTION_LIST_DEVICES,
    ACTION_LIST_STAGES,
    ACTION_EXPLAIN,
    ACTION_BENCH,
    ACTION_HELP,
    ACTION_VERSION,
};

struct stream_section {
    struct name name;
    struct stream_rule rule;
};

/* What a reload replaces. */
struct live_settings {
    struct library *library;
    struct outputs outputs;
    enum overflow overflow;
    enum slow_readers slow_readers;
    struct stream_section streams[STREAMS_MAX];
    size_t stream_count;
    char *stages, *state;
};

struct settings {
    char *const *arguments;
    struct settings_entries entries; /* every flag and line of the file that takes effect */
    enum action action;
    struct name instance; /* differs for each start */

    struct endpoints endpoints;
    struct access access;
    const char *device;
    int queues, io_threads;
    size_t memory, max_frame;
    double stall_s, hang_s;
    bool spins;
    struct live_settings live;

    /* For --explain and --bench. */
    struct encoding format;
    int width, height;
    bool retune;
};

/* Reads and checks the NULL-terminated `arguments`, which outlive the settings, and the files that
 * they name. NULL on an error. */
struct settings *settings_create(char *const *arguments, struct error *error);

/* Accepts NULL. */
void settings_destroy(struct settings *settings);

/* Reads the folder of stages again, and logs its problems. If the folder cannot be read, this
 * returns the current library. The caller releases the library. */
struct library *settings_scan_stages(const struct live_settings *live);

/* The rule of a stream that has no section. */
struct stream_rule settings_default_rule(const struct live_settings *live);
struct stream_rule settings_rule(const struct settings *settings, const struct name *stream);

/* Fails if one of the outputs cannot take a stream that the settings describe. */
bool settings_check_outputs(const struct live_settings *live, const struct outputs *outputs,
                            struct error *error);

/* Whether `fresh` differs in settings that only a restart can change. If so, `keys` names them. */
bool settings_need_restart(const struct settings *running, const struct settings *fresh,
                           struct error *keys);

/* Returns the text of a settings file, with the current chains. The caller frees it. */
char *settings_write(const struct settings *settings);
