/* The descriptor of a stage. Its help, its checks and its steps are derived from this. Descriptors
 * are constant, so any thread may read them. */
#pragma once

#include "kernels/graph/table_kind.h"

enum { STAGE_OPTIONS_MAX = 8 };

/* Every stage takes one channel of any type. */
enum { TAKES_COLOUR = 1, TAKES_MOSAIC = 2 };

struct stage {
    const char *name, *help;
    unsigned takes;
    struct option options[STAGE_OPTIONS_MAX + 1]; /* the last has no name */

    /* Optional. Makes the checks that a range cannot express, and returns the wrong value, or NULL.
     */
    const struct value *(*check)(const struct value *values, struct error *error);

    /* Appends the steps, and updates the graph's pixel. `values` follow `options`. */
    bool (*add_steps)(struct graph *graph, const struct value *values, struct error *error);

    bool has_state;                 /* it remembers earlier frames */
    bool moves_pixels;              /* so an edit of it restarts the state of later stages */
    const struct table_kind *table; /* of a measuring stage, which ends its chain */

    const char *source;    /* of a user's stage */
    struct file_hash hash; /* of that stage's file */
};

/* Indexed by BORDER_MIRROR and the other constants of launch.h. */
extern const char *const border_names[];

/* "l1" and "l2". */
extern const char *const norm_names[];

/* clang-format off */
#define NORM_OPTION(fallback) \
    {"norm", "l1 adds the two gradients, l2 is their length", OPTION_WORD, fallback, .words = norm_names}
#define BORDER_OPTION(fallback) \
    {"border", "what lies outside the frame", OPTION_WORD, fallback, .words = border_names}
#define TYPE_OPTION(fallback) \
    {"type", "the type of the result", OPTION_WORD, fallback, .words = sample_names}
/* clang-format on */

/* For a stage whose values may leave the range of its input: makes the pixel that of a TYPE_OPTION,
 * if that is set, and returns its type. */
const struct type *stage_result_type(struct graph *graph, const struct value *type);
