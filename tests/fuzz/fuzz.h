/* What libFuzzer calls, and what the targets share. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/base/base.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void require(bool holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "not so: %s\n", what);
        abort();
    }
}

/* A refusal names a cause, in one line that a terminal can show. */
static inline void check_refusal(const struct error *error) {
    require(*error->text, "a refusal has a cause");
    for (const char *letter = error->text; *letter; letter++)
        require((unsigned char)*letter >= ' ', "a cause is printable");
}
