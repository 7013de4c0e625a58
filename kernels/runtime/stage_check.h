/* Compiles the users' stages of a chain before any frame has arrived, for --check. Any thread may
 * call. */
#pragma once

#include "kernels/graph/chain.h"
#include "kernels/runtime/device.h"

bool user_stages_in(const struct chain *chain);

/* Compiles each pass that holds a user's stage, so two stages that clash when fused are found too.
 * The format of the frames is unknown, so it takes a common one that the chain accepts. */
bool user_stages_compile(const struct device *device, const struct chain *chain,
                         struct error *error);
