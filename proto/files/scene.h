/* A scene is a set of moving objects whose true positions are known, so that a measurement can be
 * checked. The synthetic camera of pattern.h draws it. Any thread may call. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { SCENE_POINTS_MAX = 24 };

/* Pixel centres are at whole numbers. */
struct scene_point {
    double x, y;
};

/* Where the objects are in one frame. */
struct scene_truth {
    int width, height; /* of the frame */
    size_t count;
    struct scene_point points[SCENE_POINTS_MAX];
};

/* Levels are 16-bit values. The sum of a pixel's background and light must not be negative. */
struct scene {
    /* Sets the count and the points for the frame with this number. The size is already set. */
    void (*locate)(uint64_t number, struct scene_truth *truth);
    /* Returns the level of one pixel that shows no object, with its noise. */
    int (*background)(uint64_t *random);
    /* Adds the objects' light to the row `y`, which starts as zeros. A shadow is negative. */
    void (*add_light)(const struct scene_truth *truth, int y, uint64_t *random, int *row);
};

/* A Gaussian beam. Its one point is the centre. */
extern const struct scene scene_beam;

/* An upright steel pin in front of a light. Its two points are the left and the right edge. */
extern const struct scene scene_part;

/* Faint spots in low light, with shot noise. Its points are their centres. */
extern const struct scene scene_spots;

/* Returns the size of a pixel of scene_part, in millimetres. */
double scene_part_pixel_mm(int width, int height);
