/* All that a chain can name: the built-in stages, users' stages, and calibrations. It is reference
 * counted. Once its stages have been added, any thread may call. */
#pragma once

#include "kernels/graph/stage.h"

struct library;

/* Returns an image whose pixels are all finite, or NULL. The caller releases it. */
typedef struct calibration *load_calibration_fn(const struct library *library,
                                                const struct name *name, struct error *error);

/* A file in the folder of stages that could not be loaded. */
struct broken_stage {
    struct name name; /* empty if no chain can name it */
    struct error error;
};

struct library {
    atomic_size_t users;
    struct stage **stages; /* users' */
    size_t count;
    load_calibration_fn *load_calibration, *load_windows;
    /* Its result has the two pages one above the other, x and then y, and may hold NaN. */
    load_calibration_fn *load_positions;
    char *state; /* the folder that those read, or NULL */
    struct broken_stage *broken;
    size_t broken_count;
};

/* It starts with the built-in stages only. The caller sets the functions that load files. */
struct library *library_create(const char *state);
struct library *library_share(struct library *library);
void library_release(struct library *library); /* takes NULL */

/* Takes a user's stage. Fails, and destroys the stage, if its name is taken. */
bool library_add(struct library *library, struct stage *stage, struct error *error);

/* Records why the user's stage `name` could not be loaded. */
void library_add_broken(struct library *library, const char *name, const struct error *error);

/* Fails, with the recorded error, if the stage `name` is a broken one. */
bool library_check_stage(const struct library *library, const char *name, struct error *error);

/* Whether this is a user's stage that takes the place of a built-in one. */
bool stage_replaces_built_in(const struct stage *stage);

/* The built-in stages that are not replaced, then users' stages, then NULL. */
const struct stage *library_stage(const struct library *library, size_t index);

/* Their descriptors as a JSON list (docs/protocol.md). The caller frees the text. */
char *library_describe(const struct library *library);
