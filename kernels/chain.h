/* Chain text, parsed and checked against the stage descriptors. A chain never changes once it is
 * made, so any thread may read it. */
#pragma once

#include "proto/base.h"

#define DEFAULT_CHAIN "gray | median | sobel"

enum { CHAIN_STAGES_MAX = 32 };

struct chain;

/* NULL on an error, which points at the word. */
struct chain *chain_create(const char *text, struct error *error);
void chain_destroy(struct chain *chain);

/* The text with its spacing made regular. It belongs to the chain. */
const char *chain_text(const struct chain *chain);
