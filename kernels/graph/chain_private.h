/* The inside of a chain, for those who make one. */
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
    const struct library *library;
    char *text;
    struct stage_call calls[CHAIN_STAGES_MAX];
    size_t count;
};

/* One space between words and around bars, and none around commas and equals signs. The caller
 * frees the text. */
char *regular_spacing(const char *text);
