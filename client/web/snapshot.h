/* A snapshot holds copies of one raw frame and its results, with their measurements. It never
 * changes, so any thread may call. */
#pragma once

#include <stdatomic.h>

#include "client/web/frame_reader.h"
#include "client/web/measurements.h"

/* Indexed by enum side, and followed by NULL. */
extern const char *const side_names[];

struct snapshot {
    uint64_t number; /* unique, even across restarts; the HTTP routes call it `shot` */
    struct result_copy copies[SELECTED_MAX];
    struct measurements measurements[SIDES];
    atomic_int references;
};

/* At least one side must have a result. */
struct snapshot *snapshot_create(const rim_result *const results[SELECTED_MAX],
                                 struct error *error);

/* These add and remove a reference. Removing the last one destroys the snapshot. Both accept
 * NULL. */
struct snapshot *snapshot_ref(struct snapshot *snapshot);
void snapshot_unref(struct snapshot *snapshot);

/* Writes one side to a TIFF file that has no name. Returns its descriptor, which the caller closes,
 * or -1. */
int snapshot_save(const struct snapshot *snapshot, enum side side, struct error *error);
