/* Finds the live changes that a reload undoes. A live change is a difference between an output as
 * it runs and as the settings last defined it. One thread at a time. */
#pragma once

#include "daemon/settings/output.h"

/* An output as the settings define it. Holding only the text of its chain lets the calibrations be
 * freed when the chain is replaced. */
struct configured_output {
    struct name name;
    struct stream_list streams;
    char *chain;
};

/* Start with all zeros. */
struct configured_outputs {
    struct configured_output items[OUTPUTS_MAX];
    size_t count;
};

void configured_outputs_set(struct configured_outputs *configured, const struct outputs *outputs);
void configured_outputs_clear(struct configured_outputs *configured);

/* Calls `on_undone` for each live change in `before` that is not in `after`, with the `rimlight`
 * command that made the same change. A chain of more than 700 bytes is shortened. */
void live_changes_find_undone(const struct configured_outputs *configured,
                              const struct outputs *before, const struct outputs *after,
                              void (*on_undone)(void *context, const char *command), void *context);
