#include <math.h>
#include <sys/param.h>

#include "proto/files/random.h"
#include "proto/files/scene.h"

enum {
    BACKLIGHT = 40000,
    SHADOW = 37000, /* how much darker the pin is */
    NOISE = 3000,   /* the largest value that noise adds */
};

static const double FIELD_MM = 12; /* the shorter side of the frame */
static const double DIAMETER_MM = 6, CHAMFER_MM = 0.8, SHIFT_MM = 0.4;
static const double TIP_MM = 3.5; /* from the pin's points up to its end */
static const double BLUR = 1.2;   /* the standard deviation of the lens's blur, in pixels */

double scene_part_pixel_mm(int width, int height) {
    return FIELD_MM / MIN(width, height);
}

static void locate(uint64_t number, struct scene_truth *truth) {
    double pixel = scene_part_pixel_mm(truth->width, truth->height);
    double x = (truth->width - 1) / 2.0 + SHIFT_MM / pixel * sin(0.043 * (double)number);
    double y = (truth->height - 1) / 2.0 + SHIFT_MM / pixel * cos(0.029 * (double)number);
    double radius = DIAMETER_MM / 2 / pixel;
    truth->count = 2;
    truth->points[0] = (struct scene_point){x - radius, y};
    truth->points[1] = (struct scene_point){x + radius, y};
}

static int background(uint64_t *random) {
    return BACKLIGHT + random_noise(random, NOISE);
}

/* Returns the share of the light that is blocked, at `depth` pixels inside a blurred edge. */
static double blocked(double depth) {
    return fabs(depth) > 5 * BLUR ? depth > 0 : 0.5 * erfc(-depth / (M_SQRT2 * BLUR));
}

static void add_light(const struct scene_truth *truth, int y, uint64_t *random, int *row) {
    (void)random;
    double pixel = scene_part_pixel_mm(truth->width, truth->height);
    double below_tip = y - truth->points[0].y + TIP_MM / pixel;
    double shadow = SHADOW * blocked(below_tip);
    double chamfer = fmax(CHAMFER_MM / pixel - below_tip, 0);
    double left = truth->points[0].x + chamfer, right = truth->points[1].x - chamfer;
    for (int x = 0, width = truth->width; shadow > 0 && x < width; x++)
        row[x] -= (int)(shadow * blocked(MIN(x - left, right - x)));
}

const struct scene scene_part = {locate, background, add_light};
