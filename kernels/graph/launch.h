/* What a kernel learns at run time. This file is both C and OpenCL C: it heads every program. */
#ifndef RIMLIGHT_LAUNCH_H
#define RIMLIGHT_LAUNCH_H

#define PASS_STEPS_MAX 12
#define STEP_PARAMETERS_MAX 4

/* Kernels may read this far past the end of a buffer, and ignore what they find. */
#define SLACK_BYTES 16384

/* Frames of one shape that share a launch, along its third dimension. */
#define BATCH_MAX 64

/* Kernels leave findings for later ones: for each frame of a batch a head that goes to the host,
 * and then for each a histogram, which is zero between frames. */
#define REDUCTIONS_HEAD 8
#define REDUCTIONS_BINS 8192

/* Of the tiles of a global step. With a ring around them, they are powers of two. */
#define TILE_WIDTH 62
#define TILE_HEIGHT 30

/* The last is for steps only: the outermost ring takes the values of its inner neighbours. */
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

    int input_pitch, output_pitch, scratch_pitch; /* bytes from one frame of a batch to the next */

    int strip_width, band_height; /* bands: the share of one work-item */
    int left, top, right, bottom; /* tiled: the part of the result that needs no border */
    int border_groups;            /* tiled: rows of work-groups for the rest */

    /* Those of each step in turn. Mesa computes a wrong size for an array of arrays. */
    union parameter parameters[PASS_STEPS_MAX * STEP_PARAMETERS_MAX];
};

#endif
