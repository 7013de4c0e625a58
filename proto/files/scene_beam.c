#include <math.h>
#include <sys/param.h>

#include "proto/files/random.h"
#include "proto/files/scene.h"

enum {
    BACKGROUND = 1000,
    NOISE = 700, /* the largest value that noise adds */
    PEAK = 40000,
    SIGMAS_PER_SIDE = 32, /* the shorter side of the frame, in standard deviations */
    SIGMAS_DRAWN = 5,     /* further from the centre, the beam is less than one level */
};

/* The beam follows a Lissajous figure through the middle half of the frame. */
static void locate(uint64_t number, struct scene_truth *truth) {
    truth->count = 1;
    truth->points[0].x = (truth->width - 1) * (0.5 + 0.25 * sin(0.031 * (double)number));
    truth->points[0].y = (truth->height - 1) * (0.5 + 0.25 * cos(0.047 * (double)number));
}

static int background(uint64_t *random) {
    return BACKGROUND + random_noise(random, NOISE);
}

static void add_light(const struct scene_truth *truth, int y, uint64_t *random, int *row) {
    (void)random;
    struct scene_point centre = truth->points[0];
    double sigma = fmax((double)MIN(truth->width, truth->height) / SIGMAS_PER_SIDE, 1);
    double radius = SIGMAS_DRAWN * sigma, variance = sigma * sigma;
    if (fabs(y - centre.y) > radius)
        return;
    int first = MAX((int)(centre.x - radius), 0);
    int last = MIN((int)(centre.x + radius), truth->width - 1);
    /* Calling exp for each pixel would limit the rate. The ratio between neighbouring values of a
     * Gaussian changes by a constant factor, so two multiplications are enough. */
    double level = PEAK * exp(-0.5 * (pow(first - centre.x, 2) + pow(y - centre.y, 2)) / variance);
    double ratio = exp((centre.x - first - 0.5) / variance), factor = exp(-1 / variance);
    for (int x = first; x <= last; x++) {
        row[x] += (int)level;
        level *= ratio;
        ratio *= factor;
    }
}

const struct scene scene_beam = {locate, background, add_light};
