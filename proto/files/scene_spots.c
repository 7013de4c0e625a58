#include <assert.h>
#include <math.h>
#include <sys/param.h>

#include "proto/files/random.h"
#include "proto/files/scene.h"

enum {
    COLUMNS = 6,
    ROWS = 4,
    BACKGROUND_PHOTONS = 5, /* the mean in each pixel */
    PEAK_PHOTONS = 10,
    PHOTON_LEVEL = 256, /* so that a photon is one count in an 8-bit format */
    SIGMA = 2,          /* pixels */
    RADIUS = 5 * SIGMA, /* no light is drawn further from a centre */
};
static_assert(COLUMNS * ROWS <= SCENE_POINTS_MAX, "each spot needs a point");

/* Each spot follows its own Lissajous figure in one cell of a grid, so that no two spots meet. */
static void locate(uint64_t number, struct scene_truth *truth) {
    truth->count = (size_t)COLUMNS * ROWS;
    for (int i = 0; i < COLUMNS * ROWS; i++) {
        int column = i % COLUMNS, row = i / COLUMNS;
        double across = sin((0.010 + 0.0007 * i) * (double)number + 2.4 * i);
        double down = cos((0.027 - 0.0006 * i) * (double)number + 1.1 * i);
        truth->points[i].x = (column + 0.5 + 0.35 * across) * truth->width / COLUMNS;
        truth->points[i].y = (row + 0.5 + 0.35 * down) * truth->height / ROWS;
    }
}

/* Draws a number of photons from a Poisson distribution, by inverting its cumulative sum. */
static int count_photons(double mean, uint64_t *random) {
    double rest = random_between(random, 0, (1 << 30) - 1) * 0x1p-30, probability = exp(-mean);
    int photons = 0;
    while (rest > probability) {
        rest -= probability;
        probability *= mean / ++photons;
    }
    return photons;
}

static int background(uint64_t *random) {
    return PHOTON_LEVEL * count_photons(BACKGROUND_PHOTONS, random);
}

static void add_light(const struct scene_truth *truth, int y, uint64_t *random, int *row) {
    for (size_t i = 0; i < truth->count; i++) {
        struct scene_point centre = truth->points[i];
        if (fabs(y - centre.y) > RADIUS)
            continue;
        int last = MIN((int)centre.x + RADIUS, truth->width - 1);
        for (int x = MAX((int)centre.x - RADIUS, 0); x <= last; x++) {
            double sigmas = hypot(x - centre.x, y - centre.y) / SIGMA;
            double mean = PEAK_PHOTONS * exp(-0.5 * sigmas * sigmas);
            row[x] += PHOTON_LEVEL * count_photons(mean, random);
        }
    }
}

const struct scene scene_spots = {locate, background, add_light};
