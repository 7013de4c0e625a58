/* A stage's options and their values. Any thread may call. */
#pragma once

#include <stdio.h>

#include "kernels/graph/calibration.h"
#include "proto/base/name.h"

enum { OPTION_LIST_MAX = 31 * 31 };

enum option_type {
    OPTION_INTEGER,
    OPTION_NUMBER,
    OPTION_GRADIENT_LEVEL, /* a number, or a percentile */
    OPTION_LEVEL,          /* of pixel values: the same, or otsu, or so many sigma */
    OPTION_LENGTH,         /* a number and its unit */
    OPTION_LIST,           /* of numbers */
    OPTION_WORD,
    OPTION_CALIBRATION, /* the name of a calibration */
    OPTION_WINDOWS,     /* the name of a file of windows, which is loaded as a calibration */
};

struct option {
    const char *name, *help;
    enum option_type type;
    /* The default as one would type it, or NULL if it is required. "auto" and "none" leave the
     * value unset. */
    const char *fallback;
    double low, high;
    const char *const *words; /* ends in NULL; other types than OPTION_WORD take these as well */
    bool live;                /* passed at run time, so that changing it builds nothing */
    bool is_position_map;     /* a calibration that load_positions reads */
    size_t list_max;          /* the most numbers in a list; 0 for OPTION_LIST_MAX */
};

enum level_kind { LEVEL_NUMBER, LEVEL_PERCENTILE, LEVEL_OTSU, LEVEL_SIGMAS };

struct value {
    bool set;
    enum level_kind level; /* says what `number` means */
    bool typed;            /* it stands in the chain's text, if only as "auto" */
    bool is_word;          /* it is the option's word number `whole`, and not a number */
    double number;
    int whole; /* an integer, or the index of a word */
    double *list;
    size_t count;
    struct name name;          /* of a calibration, or the unit of a length */
    struct calibration *image; /* which the chain loads */
};

static inline bool option_names_file(const struct option *option) {
    return option->type == OPTION_CALIBRATION || option->type == OPTION_WINDOWS;
}

/* Clear the value afterwards, whatever this returns. */
bool value_parse(const struct option *option, const char *text, struct value *value,
                 struct error *error);
void value_clear(struct value *value);

/* For a stage's `check`: returns a size that is even, or else NULL. */
const struct value *value_check_odd_size(const struct value *size, struct error *error);

/* Prints one line with the name, the default, the range and the help. */
void option_describe(FILE *out, const struct option *option);
