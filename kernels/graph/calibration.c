#include "kernels/graph/calibration.h"

#include <stdlib.h>
#include <string.h>

static size_t pixel_bytes(int width, int height) {
    return sizeof(float) * width * height;
}

struct calibration *calibration_create(int width, int height) {
    struct calibration *calibration = malloc(sizeof *calibration + pixel_bytes(width, height));
    if (calibration)
        *calibration = (struct calibration){1, width, height};
    return calibration;
}

struct calibration *calibration_of_windows(const struct window *windows, size_t count) {
    struct calibration *calibration = must(calibration_create(4, (int)count));
    float *edge = calibration->pixels;
    for (const struct window *window = windows; window < windows + count; window++) {
        *edge++ = (float)window->left;
        *edge++ = (float)window->top;
        *edge++ = (float)window->right;
        *edge++ = (float)window->bottom;
    }
    return calibration;
}

struct window calibration_window(const struct calibration *calibration, size_t index) {
    const float *edges = &calibration->pixels[4 * index];
    return (struct window){(int)edges[0], (int)edges[1], (int)edges[2], (int)edges[3]};
}

struct calibration *calibration_share(struct calibration *calibration) {
    if (calibration)
        calibration->users++;
    return calibration;
}

void calibration_release(struct calibration *calibration) {
    if (calibration && --calibration->users == 0)
        free(calibration);
}

static void copy_pixels(const struct graph_buffer *buffer, void *data) {
    const struct calibration *calibration = buffer->sources[0];
    memcpy(data, calibration->pixels, buffer->bytes);
}

struct graph_buffer calibration_buffer(const char *name, const struct calibration *calibration) {
    return (struct graph_buffer){BUFFER_CONSTANT,
                                 name,
                                 "float",
                                 pixel_bytes(calibration->width, calibration->height),
                                 .fill = copy_pixels,
                                 .sources = {calibration}};
}
