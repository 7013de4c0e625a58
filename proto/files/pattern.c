#include "proto/files/pattern.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "proto/files/image.h"

/* The scene and the noise are computed once, so that drawing costs little more than a copy. Levels
 * are 16-bit values, and are low enough that Sobel does not saturate. */
enum {
    SIDE = 1024, /* the scene repeats after this many pixels in both directions */
    SHAPES = 70,
    BACKGROUND = 5000,
    CONTRAST = 8000,
    NOISE = 700, /* the largest value that noise adds */
    NOISE_STARTS = 1 << 16,
    PIXELS_PER_HOT = 1000,
    STEP_X = 3, /* pixels a frame */
    STEP_Y = 1,
    BEAM_BACKGROUND = 1000,
    BEAM_PEAK = 40000,
    BEAM_SIGMAS_PER_SIDE = 32, /* the shorter side of the frame, in standard deviations */
};

struct pattern {
    struct geometry geometry;
    bool is_beam;
    int shift; /* from 16 bits down to the format's */
    uint16_t scene[SIDE][SIDE];
    uint16_t noise[NOISE_STARTS + SIDE];
};

/* SplitMix64's finaliser: a random number for each key. */
static uint64_t hash(uint64_t key) {
    key += 0x9e3779b97f4a7c15;
    key = (key ^ key >> 30) * 0xbf58476d1ce4e5b9;
    key = (key ^ key >> 27) * 0x94d049bb133111eb;
    return key ^ key >> 31;
}

static int random_between(uint64_t *state, int low, int high) {
    *state = hash(*state);
    return low + (int)(*state % (uint64_t)(high - low + 1));
}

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
            uint16_t *pixel = &pattern->scene[(centre_y + y) % SIDE][(centre_x + x) % SIDE];
            *pixel = (uint16_t)(*pixel + fmin(fmax(cover, 0), 1) * (level - *pixel));
        }
    }
}

struct pattern *pattern_create(const struct geometry *geometry) {
    struct pattern *pattern = must(malloc(sizeof *pattern));
    const struct pixel *pixel = &geometry->encoding.pixel;
    pattern->geometry = *geometry;
    pattern->is_beam = false;
    pattern->shift = 16 - (pixel->depth ? pixel->depth : 8 * (int)sample_size(pixel->sample));
    double wave[SIDE];
    for (int i = 0; i < SIDE; i++)
        wave[i] = sin(2 * M_PI * i / SIDE);
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            pattern->scene[y][x] = (uint16_t)(BACKGROUND * (1 + 0.3 * wave[x] * wave[y]));
    uint64_t state = 0;
    for (int i = 0; i < SHAPES; i++)
        paint_shape(pattern, i % 7 == 0, &state);
    for (size_t i = 0; i < COUNT(pattern->noise); i++) {
        int first = random_between(&state, 0, NOISE / 2);
        pattern->noise[i] = (uint16_t)(first + random_between(&state, 0, NOISE / 2));
    }
    return pattern;
}

struct pattern *pattern_create_beam(const struct geometry *geometry) {
    struct pattern *pattern = pattern_create(geometry);
    pattern->is_beam = true;
    return pattern;
}

void pattern_destroy(struct pattern *pattern) {
    free(pattern);
}

/* The beam follows a Lissajous figure through the middle half of the frame. */
struct beam_position pattern_beam_position(const struct geometry *geometry, uint64_t number) {
    return (struct beam_position){
        (geometry->width - 1) * (0.5 + 0.25 * sin(0.031 * (double)number)),
        (geometry->height - 1) * (0.5 + 0.25 * cos(0.047 * (double)number))};
}

/* Far from the centre the value is 0, because arithmetic with denormal floats is slow. */
static float gaussian(double distance, double sigma) {
    return fabs(distance) > 6 * sigma ? 0 : (float)exp(-0.5 * pow(distance / sigma, 2));
}

static void draw_beam(const struct pattern *pattern, uint64_t number, void *pixels) {
    size_t width = pattern->geometry.width, height = pattern->geometry.height;
    enum sample sample = pattern->geometry.encoding.pixel.sample;
    int shift = pattern->shift;
    struct beam_position centre = pattern_beam_position(&pattern->geometry, number);
    double sigma = fmax((double)MIN(width, height) / BEAM_SIGMAS_PER_SIDE, 1);
    float *profile = must(malloc(width * sizeof *profile));
    for (size_t x = 0; x < width; x++)
        profile[x] = gaussian((double)x - centre.x, sigma);
    uint64_t state = hash(number);
    for (size_t y = 0; y < height; y++) {
        float peak = BEAM_PEAK * gaussian((double)y - centre.y, sigma);
        for (size_t x = 0; x < width; x += SIDE) {
            const uint16_t *noise = &pattern->noise[random_between(&state, 0, NOISE_STARTS)];
            for (size_t i = 0, run = MIN(width - x, SIDE); i < run; i++)
                sample_put(pixels, sample, y * width + x + i,
                           (BEAM_BACKGROUND + (int)(peak * profile[x + i]) + noise[i]) >> shift);
        }
    }
    free(profile);
}

static void draw_scene(const struct pattern *pattern, uint64_t number, void *pixels) {
    size_t width = pattern->geometry.width, height = pattern->geometry.height;
    enum sample sample = pattern->geometry.encoding.pixel.sample;
    int shift = pattern->shift;
    uint64_t state = hash(number);
    for (size_t y = 0; y < height; y++) {
        for (size_t x = 0, run = 0; x < width; x += run) {
            size_t column = (x + number * STEP_X) % SIDE;
            const uint16_t *scene = &pattern->scene[(y + number * STEP_Y) % SIDE][column];
            const uint16_t *noise = &pattern->noise[random_between(&state, 0, NOISE_STARTS)];
            run = MIN(width - x, SIDE - column);
            for (size_t i = 0; i < run; i++)
                sample_put(pixels, sample, y * width + x + i, (scene[i] + noise[i]) >> shift);
        }
    }
    /* Hot pixels belong to the sensor, so they do not move with the scene. */
    for (size_t i = 0; i < divide_up(width * height, PIXELS_PER_HOT); i++)
        sample_put(pixels, sample, hash(i) % (width * height), UINT16_MAX >> shift);
}

void pattern_draw(const struct pattern *pattern, uint64_t number, void *pixels) {
    (pattern->is_beam ? draw_beam : draw_scene)(pattern, number, pixels);
}
