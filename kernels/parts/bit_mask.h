/* Bit masks: one bit for each pixel, in words of 32 pixels. Each row begins with a new word. Steps
 * that work on words skip empty parts of a frame quickly. bit_mask.cl is the kernels' side. Any
 * thread may call. */
#pragma once

#include "kernels/graph/step.h"

enum { BIT_MASK_GROUP_SIZE = 128, BIT_MASK_GROUPS_MAX = 2048 };

/* Adds a scratch buffer with `count` ints or uints for each word of the mask. */
size_t bit_mask_add_buffer(struct graph *graph, const char *name, const char *type, size_t count);

/* Appends a global step that has the definitions of bit_mask.cl, and whose work-items share the
 * words among them. */
struct step *bit_mask_add_step(struct graph *graph, struct snippet snippet,
                               enum pixel_reading reading);

/* The work-groups of such a step. */
struct group_count bit_mask_groups(int width, int height, const struct target *target);
