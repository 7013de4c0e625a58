/* What the daemon is asked to do, and the flags that say it. */
#pragma once

#include <stdio.h>

#include "daemon/net/endpoint.h"
#include "daemon/stream.h"
#include "kernels/library.h"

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

struct settings {
    enum action action;
    struct endpoints endpoints;
    const char *chain, *stages, *state, *device;
    struct library library;
    struct outputs outputs;
    int queues;
    size_t memory, max_frame;
    enum overflow overflow;
    double stall_s;
    struct name instance; /* differs for each start */

    /* For --explain and --bench. */
    struct encoding format;
    int width, height;
    bool retune;
};

/* Reads and checks the NULL-terminated `arguments`, which outlive the settings. Clear them
 * afterwards, whatever this returns. */
bool settings_parse(struct settings *settings, char *const *arguments, struct error *error);
void settings_clear(struct settings *settings);

void settings_print_help(FILE *out);
