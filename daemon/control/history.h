/* The revisions that the outputs have had since the daemon started. One thread at a time. */
#pragma once

#include "daemon/settings/output.h"

/* Past either limit, the oldest revisions are forgotten, except those that are still in use. */
enum { HISTORY_REVISIONS_MAX = 10 * 1000, HISTORY_BYTES_MAX = 8 << 20 };

struct history;

struct history *history_create(const struct name *instance);
void history_destroy(struct history *history);

/* Call it with the live outputs after every change. It adds those of their revisions that are new.
 */
void history_record(struct history *history, const struct outputs *outputs, const char *cause);

/* The JSON of docs/protocol.md, for one output or, if the name is empty, for all. The caller frees
 * the text. NULL if there is no revision of that output. */
char *history_write(const struct history *history, const struct name *output, struct error *error);
