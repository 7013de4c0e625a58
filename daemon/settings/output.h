/* Outputs: the named chains that are applied to streams. Any thread may call. */
#pragma once

#include "kernels/graph/chain.h"
#include "proto/base/name.h"

#define RAW_OUTPUT "raw"

enum { OUTPUTS_MAX = 17 }; /* with raw */

struct output {
    struct name name;
    struct chain *chain;
    uint64_t revision;
    bool on_demand; /* made only for our clients, while one wants it */
    struct stream_list streams;
};

/* Start with all zeros. The last is raw. Each output holds a reference to its chain. */
struct outputs {
    struct output items[OUTPUTS_MAX];
    size_t count;
};

struct outputs outputs_copy(const struct outputs *outputs);
void outputs_clear(struct outputs *outputs);

/* Whether there is space for another output besides raw, and whether it may have this name. */
bool outputs_check_new(const struct outputs *outputs, const struct name *name, struct error *error);

/* Adds the output in front of raw, and takes its chain. It must have passed that check. */
void outputs_add(struct outputs *outputs, const struct output *output);

bool outputs_have_chain(const struct outputs *outputs, const struct chain *chain);

/* NULL if there is none of this name. Then the error, if it is not NULL, suggests the nearest. */
const struct output *outputs_find(const struct outputs *outputs, const struct name *name,
                                  struct error *error);

/* The same, and NULL too if it does not take that stream. */
const struct output *outputs_find_topic(const struct outputs *outputs, const struct topic *topic,
                                        struct error *error);

bool output_takes(const struct output *output, const struct name *stream);

/* Takes `chain`, which may be NULL after an error. Returns whether there is a chain. */
bool output_replace_chain(struct output *output, struct chain *chain);
