/* The values that the host passes to a kernel at each launch. This file is both C and OpenCL C, and
 * every program begins with it. */
#ifndef RIMLIGHT_LAUNCH_H
#define RIMLIGHT_LAUNCH_H

#define PASS_STEPS_MAX 12
#define PASS_PARAMETERS_MAX 64

/* Kernels may read this far past the end of a buffer, and ignore what they find. */
#define SLACK_BYTES 16384

/* The most frames of one shape that can share a launch, along its third dimension. */
#define BATCH_MAX 64

/* The buffers that a kernel can take. The first two are its input and its output. */
#define PASS_BUFFERS_MAX 12
#define INPUT_BUFFER 0
#define OUTPUT_BUFFER 1

/* The tiles of a global step, and the local memory that it may use for one. */
#define TILE_WIDTH 64
#define TILE_HEIGHT 48
#define TILE_MEMORY_BYTES 24576

/* The last is for steps only: the outermost pixels take the values of their inner neighbours. */
#define BORDER_MIRROR 0
#define BORDER_REPLICATE 1
#define BORDER_ZERO 2
#define BORDER_INSET 3

union parameter {
    int whole;
    float real;
};

struct launch {
    int input_width, input_row_bits;
    int width, height; /* of the result */

    /* For each buffer, the first frame's offset and the distance between frames, in bytes. */
    int offsets[PASS_BUFFERS_MAX], pitches[PASS_BUFFERS_MAX];

    /* For a step with state, which takes the frames of a batch in turn: how many there are, and how
     * many it has had before, in this group of frames or else at most 2^30. */
    int frames, frames_before;

    int strip_width, band_height; /* bands: the share of one work-item */
    int left, top, right, bottom; /* tiled: the part of the result that needs no border */
    int border_groups;            /* tiled: rows of work-groups for the rest */

    union parameter parameters[PASS_PARAMETERS_MAX]; /* those of each step in turn */
};

#endif
