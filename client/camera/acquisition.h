/* Has a camera write its frames into a producer's slots, and commits them. Only the main thread may
 * call. */
#pragma once

#include <rimlight.h>
#include <stdatomic.h>

#include "client/camera/camera.h"
#include "client/camera/numbering.h"

/* Start with the first three set. It lasts from one connection to the camera to the next. */
struct acquisition {
    rim_producer *producer;
    uint64_t wanted; /* frames, or 0 */
    double deadline; /* by clock_seconds */

    uint64_t sent, incomplete;
    struct numbering numbering;
    atomic_bool control_lost;
};

enum acquisition_end { ENDED_AS_ASKED, ENDED_BY_CAMERA, ENDED_BY_FAULT };

/* The error goes with the last two. `acquisition` outlives `camera`, which serves for one run. */
enum acquisition_end acquisition_run(struct acquisition *acquisition, ArvCamera *camera,
                                     struct error *error);

bool acquisition_is_over(const struct acquisition *acquisition);
