/* Prints how well a chain measures a scene, for `rimlight demo`. Only the main thread may call. */
#pragma once

#include "client/cli/scene_choice.h"

/* Set `choice` and `size`, and leave the rest zero. Without a choice, nothing is printed. */
struct scene_report {
    const struct scene_choice *choice;
    struct size_option size; /* of the frames */
    uint64_t frames, measured;
    double squared_errors, worst_error; /* in the scene's unit */
};

/* Ignores a result that is not a table with the scene's columns. With `prints`, it prints the
 * measured value beside the true one. */
void scene_report_add(struct scene_report *report, const rim_result *result, bool prints);

/* Prints the errors of all frames so far. */
void scene_report_print_summary(const struct scene_report *report);
