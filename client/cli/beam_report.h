/* Compares the positions that a chain measures with the true positions of the generated beam, for
 * `rimlight demo --beam`. Only the main thread may call. */
#pragma once

#include <rimlight.h>

#include "proto/value/geometry.h"

/* Set `geometry` to that of the beam's frames, and leave the rest zero. */
struct beam_report {
    struct geometry geometry;
    uint64_t frames, found;
    double squared_errors, worst_error; /* of the distance from the true position, in pixels */
};

/* Ignores a result that is not a table with the columns x and y. With `prints`, it prints the
 * measured position beside the true one. */
void beam_report_add(struct beam_report *report, const rim_result *result, bool prints);

/* Prints the errors of all frames so far. */
void beam_report_print_summary(const struct beam_report *report);
