/* Lets a camera write its frames into a producer's slots, and commits them. Only the main thread
 * may call. */
#pragma once

#include <rimlight.h>
#include <stdatomic.h>

#include "client/camera/camera.h"
#include "client/camera/numbering.h"

/* Set the first three fields, and leave the rest zero. The state is kept when the camera
 * reconnects. */
struct acquisition {
    rim_producer *producer;
    uint64_t wanted; /* the number of frames, or 0 for no limit */
    double deadline; /* by clock_seconds */

    uint64_t sent, incomplete;
    struct numbering numbering;
    atomic_bool control_lost;
};

enum acquisition_end { ENDED_AS_ASKED, ENDED_BY_CAMERA, ENDED_BY_FAULT };

/* Sets `error` unless it returns ENDED_AS_ASKED. `acquisition` must outlive `camera`, and a camera
 * may be used for only one call. */
enum acquisition_end acquisition_run(struct acquisition *acquisition, ArvCamera *camera,
                                     struct error *error);

bool acquisition_is_over(const struct acquisition *acquisition);
