/* Parses the command line. All commands share one table of options, so that an option means the
 * same in each command. */
#pragma once

#include <stdio.h>

#include "proto/base/name.h"
#include "proto/value/pixel.h"

#define DEFAULT_LISTEN "127.0.0.1:5580"

enum option_id {
    OPTION_NONE, /* ends a list */
    OPTION_APPEND,
    OPTION_AT,
    OPTION_BEAM,
    OPTION_CAMERA,
    OPTION_CHAIN,
    OPTION_COMPRESS,
    OPTION_CONFIG,
    OPTION_COUNT,
    OPTION_DATASET,
    OPTION_DEVICE,
    OPTION_DURATION,
    OPTION_EXPOSURE,
    OPTION_FAKE,
    OPTION_FORCE,
    OPTION_FORMAT,
    OPTION_FPS,
    OPTION_FRAMES,
    OPTION_GAIN,
    OPTION_HELP,
    OPTION_JSON,
    OPTION_LATEST,
    OPTION_LIST,
    OPTION_LISTEN,
    OPTION_LOOP,
    OPTION_NAME,
    OPTION_NEW,
    OPTION_OUTPUT,
    OPTION_PART,
    OPTION_PATTERN,
    OPTION_POINT,
    OPTION_RETUNE,
    OPTION_SKIP,
    OPTION_SPIN,
    OPTION_ROI,
    OPTION_SIZE,
    OPTION_SPLIT,
    OPTION_SPOTS,
    OPTION_STAGES,
    OPTION_STATE,
    OPTION_STREAM,
    OPTION_TIMEOUT,
    OPTION_TOKEN_FILE,
    OPTION_VERSION,
    OPTION_WATCH,
    OPTION_WEB,
    OPTIONS,
};

struct size_option {
    int width, height;
};

struct roi {
    struct size_option size;
    int x, y;
};

/* An option that was not given is zero, or has its default. Text points into argv. */
struct arguments {
    bool given[OPTIONS];        /* whether each option was on the command line */
    const char *typed[OPTIONS]; /* each value as it was typed */
    const char *at, *camera, *listen, *token_file, *chain, *compress, *config, *dataset, *device,
        *point, *name, *output, *spin, *stages, *state, *stream;
    struct stream_list streams; /* every --stream; `stream` is the last */
    uint64_t count;
    size_t split;
    double duration, exposure, fps, gain;
    struct roi roi;
    int timeout_ms;
    struct encoding format;
    struct size_option size;
    const char *unknown; /* the first long option that no command has, for arguments_check */
    char **operands;
    int operand_count;
};

/* An option that a command takes. */
struct option_use {
    enum option_id id;
    const char *help, *placeholder; /* NULL for the option's usual ones */
};

/* Options may stand anywhere among the operands. Reorders `argv`. Only one thread may call. */
bool arguments_parse(int argc, char **argv, struct arguments *arguments, struct error *error);

/* Refuses options that are not among `uses`. Suggestions come from `uses` alone. */
bool arguments_check(const struct arguments *arguments, const struct option_use *uses,
                     struct error *error);

/* Writes the options of `uses` that were given into `words`, as flags for another program. Returns
 * the position after the last word. The caller does not free the words. */
const char **arguments_forward(const struct arguments *arguments, const struct option_use *uses,
                               const char **words);

/* Returns a name such as "--beam". */
const char *arguments_option_name(enum option_id id);

void arguments_print_help(const struct option_use *uses, FILE *file);
