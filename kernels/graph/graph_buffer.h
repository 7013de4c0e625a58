/* The buffers that steps use beside their input and output. Any thread may call. */
#pragma once

#include "proto/base/base.h"

struct extent;
struct target;
struct value;

enum buffer_kind {
    BUFFER_CONSTANT, /* the host fills it once, and all frames share it */
    BUFFER_LAYOUT,   /* the same, but for each size of frame; only a measuring stage has one */
    BUFFER_SCRATCH,  /* each frame has one, with undefined contents at its first use */
    BUFFER_ZEROED,   /* each frame has one, filled with zeros; its last user must zero it again */
    BUFFER_STATE,    /* a stream keeps one from frame to frame; see parts/state.h */
    BUFFER_SUMMARY,  /* each frame has one, of a few bytes, which is downloaded with the result */
    BUFFER_IMAGE,    /* the image that its first user reads, kept for later steps to read again */
};

/* The contents of a BUFFER_LAYOUT, such as the share of each work-group. */
struct work_layout {
    void *data;
    size_t bytes;
};

struct graph_buffer {
    enum buffer_kind kind;
    const char *name; /* a kernel refers to it as BUFFER(name) */
    const char *type; /* of its elements, in OpenCL C */

    /* Its size is `bytes`, plus `pixel_bytes` for each pixel that its first user reads. */
    size_t bytes, pixel_bytes;

    /* Optional, and not for constants. Further bytes, for the extent that its first user reads. */
    size_t (*more_bytes)(const struct graph_buffer *buffer, const struct extent *extent,
                         const struct target *target);
    const struct value *values; /* the options of its stage, set by graph_add_buffer */

    /* A constant is computed from `sources`, which the chain owns. After an edit of the chain, a
     * constant with the same sources is not uploaded again. */
    void (*fill)(const struct graph_buffer *buffer, void *data);
    const void *sources[2];

    /* Computes a layout, once its step has accepted the extent. The caller frees the data. */
    struct work_layout (*lay_out)(const struct graph_buffer *buffer, const struct extent *extent,
                                  const struct target *target);
};
