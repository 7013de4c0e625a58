/* Has a camera write its frames into a producer's slots, and commits them. Only the main thread may
 * call. */
#pragma once

#include <rimlight.h>

#include "client/camera/camera.h"

/* Start with the first three set. It lasts from one connection to the camera to the next. */
struct acquisition {
    rim_producer *producer;
    uint64_t wanted; /* frames, or 0 */
    double deadline; /* by clock_seconds */

    uint64_t sent, incomplete, skipped;
    uint64_t number, last_id; /* of the last frame that was sent */
    bool interrupted;         /* the camera's ids may have begun again since */
};

enum ending { ENDED_AS_ASKED, ENDED_BY_CAMERA, ENDED_BY_FAULT };

/* The error goes with the last two. */
enum ending acquisition_run(struct acquisition *acquisition, ArvCamera *camera,
                            struct error *error);

bool acquisition_is_over(const struct acquisition *acquisition);
