#include "proto/files/pattern.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "proto/files/image.h"
#include "proto/files/random.h"

/* The shapes and the noise are computed once, so that drawing costs little more than a copy. Levels
 * are 16-bit values, and are low enough that Sobel does not saturate. */
enum {
    SIDE = 1024, /* the pattern repeats after this many pixels in both directions */
    SHAPES = 70,
    BACKGROUND = 5000,
    CONTRAST = 8000,
    NOISE = 700, /* the largest value that noise adds */
    NOISE_STARTS = 1 << 16,
    PIXELS_PER_HOT = 1000,
    STEP_X = 3, /* pixels a frame */
    STEP_Y = 1,
};

struct pattern {
    struct geometry geometry;
    const struct scene *scene; /* NULL for the test pattern */
    int shift;                 /* from 16 bits down to the format's */
    uint16_t shapes[SIDE][SIDE];
    uint16_t noise[NOISE_STARTS + SIDE];
};

bool pattern_check_format(const struct encoding *format, struct error *error) {
    return (format->pixel.channels == 1 && !format->packing) ||
           FAIL(error, "the pattern cannot be %s; name an unpacked Mono or Bayer format",
                format_name(format));
}

static void paint_shape(struct pattern *pattern, bool barred, uint64_t *state) {
    int centre_x = random_between(state, SIDE, 2 * SIDE),
        centre_y = random_between(state, SIDE, 2 * SIDE);
    int radius = random_between(state, 12, 70), bar = random_between(state, 6, 14);
    int level = BACKGROUND + random_between(state, CONTRAST / 2, CONTRAST);
    for (int y = -radius; y <= radius; y++) {
        for (int x = -radius; x <= radius; x++) {
            double cover = barred ? (x + radius) / bar % 2 : radius - hypot(x, y);
            uint16_t *pixel = &pattern->shapes[(centre_y + y) % SIDE][(centre_x + x) % SIDE];
            *pixel = (uint16_t)(*pixel + fmin(fmax(cover, 0), 1) * (level - *pixel));
        }
    }
}

static struct pattern *allocate(const struct geometry *geometry, const struct scene *scene) {
    struct pattern *pattern = must(malloc(sizeof *pattern));
    const struct pixel *pixel = &geometry->encoding.pixel;
    pattern->geometry = *geometry;
    pattern->scene = scene;
    pattern->shift = 16 - (pixel->depth ? pixel->depth : 8 * (int)sample_size(pixel->sample));
    return pattern;
}

struct pattern *pattern_create(const struct geometry *geometry) {
    struct pattern *pattern = allocate(geometry, NULL);
    double wave[SIDE];
    for (int i = 0; i < SIDE; i++)
        wave[i] = sin(2 * M_PI * i / SIDE);
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            pattern->shapes[y][x] = (uint16_t)(BACKGROUND * (1 + 0.3 * wave[x] * wave[y]));
    uint64_t state = 0;
    for (int i = 0; i < SHAPES; i++)
        paint_shape(pattern, i % 7 == 0, &state);
    for (size_t i = 0; i < COUNT(pattern->noise); i++)
        pattern->noise[i] = (uint16_t)random_noise(&state, NOISE);
    return pattern;
}

struct pattern *pattern_create_scene(const struct geometry *geometry, const struct scene *scene) {
    struct pattern *pattern = allocate(geometry, scene);
    uint64_t state = 0;
    for (size_t i = 0; i < COUNT(pattern->noise); i++)
        pattern->noise[i] = (uint16_t)scene->background(&state);
    return pattern;
}

void pattern_destroy(struct pattern *pattern) {
    free(pattern);
}

static void draw_scene(const struct pattern *pattern, uint64_t number, void *pixels) {
    size_t width = pattern->geometry.width, height = pattern->geometry.height;
    enum sample sample = pattern->geometry.encoding.pixel.sample;
    int shift = pattern->shift;
    struct scene_truth truth = {(int)width, (int)height};
    pattern->scene->locate(number, &truth);
    int *light = must(malloc(width * sizeof *light));
    uint64_t state = random_of(number);
    for (size_t y = 0; y < height; y++) {
        memset(light, 0, width * sizeof *light);
        pattern->scene->add_light(&truth, (int)y, &state, light);
        for (size_t x = 0; x < width; x += SIDE) {
            const uint16_t *noise = &pattern->noise[random_between(&state, 0, NOISE_STARTS)];
            for (size_t i = 0, run = MIN(width - x, SIDE); i < run; i++)
                sample_put(pixels, sample, y * width + x + i,
                           MIN(light[x + i] + noise[i], UINT16_MAX) >> shift);
        }
    }
    free(light);
}

static void draw_shapes(const struct pattern *pattern, uint64_t number, void *pixels) {
    size_t width = pattern->geometry.width, height = pattern->geometry.height;
    enum sample sample = pattern->geometry.encoding.pixel.sample;
    int shift = pattern->shift;
    uint64_t state = random_of(number);
    for (size_t y = 0; y < height; y++) {
        for (size_t x = 0, run = 0; x < width; x += run) {
            size_t column = (x + number * STEP_X) % SIDE;
            const uint16_t *shapes = &pattern->shapes[(y + number * STEP_Y) % SIDE][column];
            const uint16_t *noise = &pattern->noise[random_between(&state, 0, NOISE_STARTS)];
            run = MIN(width - x, SIDE - column);
            for (size_t i = 0; i < run; i++)
                sample_put(pixels, sample, y * width + x + i, (shapes[i] + noise[i]) >> shift);
        }
    }
    /* Hot pixels belong to the sensor, so they do not move with the shapes. */
    for (size_t i = 0; i < divide_up(width * height, PIXELS_PER_HOT); i++)
        sample_put(pixels, sample, random_of(i) % (width * height), UINT16_MAX >> shift);
}

void pattern_draw(const struct pattern *pattern, uint64_t number, void *pixels) {
    (pattern->scene ? draw_scene : draw_shapes)(pattern, number, pixels);
}
