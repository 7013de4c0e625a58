/* Outputs: the named chains that are applied to streams. */
#pragma once

#include "kernels/chain.h"
#include "proto/name.h"

enum { OUTPUTS_MAX = 16 };

struct output {
    struct name name;
    struct chain *chain;
    uint64_t revision;
    bool on_demand; /* made only for clients of the serve endpoint, while one wants it */
};

/* Start with all zeros. */
struct outputs {
    struct output items[OUTPUTS_MAX];
    size_t count;
};

/* The default output with `chain`, and "raw". Clear them afterwards, whatever this returns. */
bool outputs_init(struct outputs *outputs, const char *chain, const struct library *library,
                  struct error *error);
void outputs_clear(struct outputs *outputs);

/* NULL if there is none of this name, and the error suggests the nearest. */
const struct output *outputs_find(const struct outputs *outputs, const struct name *name,
                                  struct error *error);
