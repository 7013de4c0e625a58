/* All that a chain can name: the built-in stages, users' stages, and calibrations. Any thread may
 * call. */
#pragma once

#include "kernels/graph/stage.h"

struct library {
    struct stage **stages; /* users' */
    size_t count;

    /* The image's pixels, all finite, are then the caller's to free. */
    bool (*load_calibration)(const struct library *library, const struct name *name,
                             struct calibration *image, struct error *error);
    const char *state; /* the folder, for load_calibration */
};

/* Adds a user's stage, which stays the caller's to destroy. Fails if its name is taken. */
bool library_add(struct library *library, struct stage *stage, struct error *error);

/* Whether this is a user's stage that takes the place of a built-in one. */
bool stage_replaces_built_in(const struct stage *stage);

/* The built-in stages that are not replaced, then users' stages, then NULL. */
const struct stage *library_stage(const struct library *library, size_t index);

/* Their descriptors as a JSON list (docs/protocol.md). The caller frees the text. */
char *library_describe(const struct library *library);
