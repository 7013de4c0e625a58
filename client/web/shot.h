/* A shot: one frame, raw and filtered, copied and measured. It never changes, so any thread may
 * call. */
#pragma once

#include <stdatomic.h>

#include "client/web/measures.h"

enum side { SIDE_RAW, SIDE_RESULT, SIDES };

/* Indexed by enum side, then NULL. */
extern const char *const side_names[];

struct shot {
    uint64_t number; /* differs for each, also after a restart */
    struct plane planes[SIDES];
    struct measures measures[SIDES];
    atomic_int users;
};

/* One of the results may be NULL. */
struct shot *shot_create(const rim_result *const results[SIDES], struct error *error);

/* Adds a user, and returns the shot. The last to leave destroys it. Both take NULL. */
struct shot *shot_share(struct shot *shot);
void shot_leave(struct shot *shot);

/* One side as a TIFF file that has no name. Returns a descriptor, which the caller closes, or -1.
 */
int shot_save(const struct shot *shot, enum side side, struct error *error);
