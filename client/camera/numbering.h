/* Converts a camera's ids to frame numbers that always increase. Start with all fields zero. */
#pragma once

#include "proto/base/base.h"

struct numbering {
    uint64_t number, last_id; /* of the last frame */
    uint64_t skipped;
    bool begun;
    bool interrupted; /* set it when the camera's ids may have begun again */
};

uint64_t numbering_next(struct numbering *numbering, uint64_t id);
