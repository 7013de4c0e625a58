/* A shot: one frame, raw and filtered, copied and measured. It never changes, so any thread may
 * call. */
#pragma once

#include <stdatomic.h>

#include "client/web/measures.h"

enum side { SIDE_RAW, SIDE_RESULT, SIDES };

/* Indexed by enum side, then NULL. */
extern const char *const side_names[];

struct snapshot {
    uint64_t number; /* differs for each, also after a restart */
    struct plane planes[SIDES];
    struct measures measures[SIDES];
    atomic_int users;
};

/* One of the results may be NULL. */
struct snapshot *snapshot_create(const rim_result *const results[SIDES], struct error *error);

/* Adds a user, and returns the shot. The last to leave destroys it. Both take NULL. */
struct snapshot *snapshot_share(struct snapshot *snapshot);
void snapshot_leave(struct snapshot *snapshot);

/* One side as a TIFF file that has no name. Returns a descriptor, which the caller closes, or -1.
 */
int snapshot_save(const struct snapshot *snapshot, enum side side, struct error *error);
