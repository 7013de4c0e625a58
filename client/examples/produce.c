/* Sends 100 frames of a moving ramp, drawn straight into the daemon's memory.
 *
 *     cc produce.c $(pkg-config --cflags --libs rimlight) -o produce
 */
#include <rimlight.h>
#include <stdio.h>

enum { WIDTH = 640, HEIGHT = 480, FRAMES = 100, TIMEOUT_MS = 60000 };

static void on_ack(const rim_ack *ack, void *losses) {
    if (ack->outcome != RIM_PROCESSED) {
        fprintf(stderr, "frame %ju was lost: %s\n", (uintmax_t)ack->index, ack->reason);
        ++*(int *)losses;
    }
}

static rim_code send_frames(rim_producer *producer, rim_error *error) {
    const rim_frame frame = {.width = WIDTH, .height = HEIGHT, .dtype = "uint16"};
    for (int number = 0; number < FRAMES; number++) {
        void *pixels = NULL;
        rim_code code = rim_producer_acquire(producer, sizeof(uint16_t) * WIDTH * HEIGHT,
                                             TIMEOUT_MS, &pixels, error);
        for (int i = 0; !code && i < WIDTH * HEIGHT; i++)
            ((uint16_t *)pixels)[i] = (uint16_t)(i % WIDTH + number);
        if (code || (code = rim_producer_commit(producer, pixels, &frame, error)))
            return code;
    }
    return rim_producer_flush(producer, TIMEOUT_MS, error);
}

int main(void) {
    rim_producer *producer = NULL;
    rim_error error;
    int losses = 0;
    rim_code code = rim_producer_open(NULL, "cam1", TIMEOUT_MS, &producer, &error);
    if (!code) {
        rim_producer_on_ack(producer, on_ack, &losses);
        code = send_frames(producer, &error);
    }
    if (code)
        fprintf(stderr, "%s\n", error.text);
    rim_producer_close(producer);
    return code || losses;
}
