/* The dataset `data` of an image topic. Each image is one chunk, which goes to the file without
 * passing through libhdf5's cache and filters. Errors are sticky (library.h). */
#pragma once

#include "client/hdf5/compressor.h"
#include "client/hdf5/library.h"
#include "proto/value/geometry.h"

struct image_stack {
    hid_t id;                      /* close it after the compressor has finished */
    struct compressor *compressor; /* not owned */
    struct geometry geometry;
    uint64_t stored; /* images that libhdf5 has; lower it to replace the last ones */
};

/* The little-endian type of a sample. It must not be closed. */
hid_t sample_type(enum sample sample);

/* For both, set `compressor` and `geometry` first. The group's name becomes the attribute `group`,
 * for readers that come by a link. */
void image_stack_define(const struct image_stack *stack, hid_t group, const char *group_name);
void image_stack_open(struct image_stack *stack, hid_t group);

/* The image is stored by the time that the compressor has finished. */
void image_stack_add(struct image_stack *stack, const void *pixels);
