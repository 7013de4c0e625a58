/* A rim_result together with the header that its fields come from. Both librimlight and
 * librimlight-engine give out results of this kind. Only one thread at a time may use one. */
#pragma once

#include "client/lib/include/rimlight.h"
#include "proto/wire/header.h"

/* It owns all that it points to, except the pixels. */
struct described_result {
    rim_result result; /* first, so that a pointer to it can be cast to this struct */
    struct result_header header;
    char *header_text;            /* NULL until it is needed */
    char *chain;                  /* what `result.chain` points to */
    struct column_names *columns; /* NULL for an image */
};

/* Sets the fields of `result` from `header`. The pixels and the chain stay as they are. */
void described_result_fill(struct described_result *described);

/* The header as JSON, which belongs to the result. */
const char *described_result_header(struct described_result *described);

void described_result_clear(struct described_result *described);
