/* A synthetic camera with noise. It shows either the test pattern, which has drifting discs and
 * bars and hot pixels, or a scene. A frame depends only on its number. Any thread may draw. */
#pragma once

#include "proto/files/scene.h"
#include "proto/value/geometry.h"

struct pattern;

/* Checks that the pattern can be drawn in this format. */
bool pattern_check_format(const struct encoding *format, struct error *error);

/* The geometry must have no padding, and its format must have passed the check. */
struct pattern *pattern_create(const struct geometry *geometry);
struct pattern *pattern_create_scene(const struct geometry *geometry, const struct scene *scene);
void pattern_destroy(struct pattern *pattern);

void pattern_draw(const struct pattern *pattern, uint64_t number, void *pixels);
