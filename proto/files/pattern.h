/* A synthetic camera: a scene of discs and bars that drifts past a sensor with noise and hot
 * pixels. A frame depends only on its number. Any thread may draw. */
#pragma once

#include "proto/value/geometry.h"

struct pattern;

/* Checks that the pattern can be drawn in this format. */
bool pattern_check_format(const struct encoding *format, struct error *error);

/* The geometry must have no padding, and its format must have passed the check. */
struct pattern *pattern_create(const struct geometry *geometry);
void pattern_destroy(struct pattern *pattern);

void pattern_draw(const struct pattern *pattern, uint64_t number, void *pixels);
