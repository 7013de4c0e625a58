/* A shot: one frame, raw and filtered, copied and measured. It never changes, so any thread may
 * call. */
#pragma once

#include <stdatomic.h>

#include "client/web/measurements.h"

enum side { SIDE_RAW, SIDE_RESULT, SIDES };

/* Indexed by enum side, then NULL. */
extern const char *const side_names[];

struct snapshot {
    uint64_t number; /* differs for each, also after a restart */
    struct result_copy copies[SIDES];
    struct measurements measurements[SIDES];
    atomic_int references;
};

/* One of the results may be NULL. */
struct snapshot *snapshot_create(const rim_result *const results[SIDES], struct error *error);

/* Adds a user, and returns the shot. The last to leave destroys it. Both take NULL. */
struct snapshot *snapshot_ref(struct snapshot *snapshot);
void snapshot_unref(struct snapshot *snapshot);

/* One side as a TIFF file that has no name. Returns a descriptor, which the caller closes, or -1.
 */
int snapshot_save(const struct snapshot *snapshot, enum side side, struct error *error);
