/* The fields of a chain, for the files that parse, edit and compare chains. */
#pragma once

#include "kernels/graph/chain.h"
#include "kernels/graph/library.h"

/* One stage as the text gives it. Words are known by where they start in the text. */
struct stage_call {
    const struct stage *stage;
    const char *word;
    struct value values[STAGE_OPTIONS_MAX];
    const char *value_words[STAGE_OPTIONS_MAX];
};

struct chain {
    atomic_size_t users;
    struct library *library;
    char *text;
    struct stage_call calls[CHAIN_STAGES_MAX];
    size_t count;
    const struct loaded_calibrations *loaded; /* while it is being parsed */
};

/* Returns the text with one space between words and around bars, and none around commas and equals
 * signs. The caller frees the text. */
char *regular_spacing(const char *text);

/* Calibrations that are loaded already, by stage and option. The others are NULL. */
struct loaded_calibrations {
    struct calibration *images[CHAIN_STAGES_MAX][STAGE_OPTIONS_MAX];
};

/* As chain_create, which has no calibrations loaded. */
struct chain *chain_parse(const char *text, struct library *library,
                          const struct loaded_calibrations *loaded, struct error *error);
