/* The scenes that an option such as --beam chooses, and how `rimlight demo` measures each. Any
 * thread may call. */
#pragma once

#include <rimlight.h>

#include "client/common/arguments.h"
#include "proto/files/scene.h"

enum { SCENE_TEXT_SIZE = 160 };

/* One frame's measurement beside the truth. */
struct comparison {
    double error; /* in the scene's unit; NaN if the measurement failed */
    char line[SCENE_TEXT_SIZE];
};

struct scene_choice {
    enum option_id option;
    const struct scene *scene;
    /* Writes the chain that measures the scene in frames of this size. */
    void (*write_chain)(struct size_option size, char chain[SCENE_TEXT_SIZE]);
    const char *columns[2]; /* a table must have these to be compared */
    void (*compare)(const rim_result *table, const struct scene_truth *truth,
                    struct comparison *comparison);
    const char *unit;
    const char *failure; /* what a failed measurement is called */
};

/* Returns the scene that the options choose, or NULL if they choose none. */
const struct scene_choice *scene_choice_find(const struct arguments *arguments);

/* Checks that the options choose no more than one scene. */
bool scene_choice_check(const struct arguments *arguments, struct error *error);
