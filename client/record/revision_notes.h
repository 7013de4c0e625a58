/* Describes the revision that made a result: its chain, and the files that the chain loaded. Only
 * one thread may call. */
#pragma once

#include <rimlight.h>

#include "client/common/arguments.h"
#include "proto/base/json.h"

/* One for each topic. Start with zeros. */
struct revision_notes {
    json_object *history; /* the daemon's last answer */
    char *text;
    uint64_t revision;
};

/* Returns one line of JSON, which is valid until the next call. Asks the daemon if the revision is
 * new. */
const char *revision_notes_describe(struct revision_notes *notes, const struct arguments *arguments,
                                    const struct name *output, const rim_result *result);

void revision_notes_clear(struct revision_notes *notes);
