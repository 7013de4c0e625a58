/* A synthetic camera with noise. It shows either a drifting scene of discs and bars with hot
 * pixels, or a moving Gaussian beam. A frame depends only on its number. Any thread may draw. */
#pragma once

#include "proto/value/geometry.h"

struct pattern;

/* Checks that the pattern can be drawn in this format. */
bool pattern_check_format(const struct encoding *format, struct error *error);

/* The geometry must have no padding, and its format must have passed the check. */
struct pattern *pattern_create(const struct geometry *geometry);
struct pattern *pattern_create_beam(const struct geometry *geometry);
void pattern_destroy(struct pattern *pattern);

void pattern_draw(const struct pattern *pattern, uint64_t number, void *pixels);

/* The true centre of the beam in a frame, with pixel centres at whole numbers. */
struct beam_position {
    double x, y;
};
struct beam_position pattern_beam_position(const struct geometry *geometry, uint64_t number);
