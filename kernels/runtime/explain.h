/* Describes stages and compiled chains in text, for --list-stages and --explain. */
#pragma once

#include "kernels/graph/chain.h"
#include "kernels/graph/library.h"
#include "kernels/runtime/device.h"

/* Every stage, with its options. */
void explain_stages(FILE *out, const struct library *library);

/* The passes, schedules and generated source of `chain`, for frames of `encoding` on `device`. */
bool explain_chain(FILE *out, const struct device *device, const struct chain *chain,
                   const struct encoding *encoding, struct error *error);
