/* Finds the edges in 10 frames of a bright bar that moves, without a daemon.
 *
 *     cc filter.c $(pkg-config --cflags --libs rimlight-engine) -o filter
 */
#include <rimlight-engine.h>
#include <stdio.h>

enum { WIDTH = 640, HEIGHT = 480, FRAMES = 10 };

static rim_code submit_frame(rim_chain *chain, int number, rim_error *error) {
    static uint8_t pixels[HEIGHT][WIDTH];
    const rim_frame frame = {.width = WIDTH, .height = HEIGHT, .dtype = "uint8"};
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            pixels[y][x] = x / 20 == number + 1 ? 200 : 10;
    return rim_chain_submit(chain, &frame, pixels, sizeof pixels, error);
}

static rim_code print_result(rim_chain *chain, rim_error *error) {
    const rim_result *result = NULL;
    rim_code code = rim_chain_collect(chain, &result, error);
    if (result) {
        const uint8_t *row = (const uint8_t *)result->pixels;
        uint32_t x = 0;
        while (x < result->frame.width && !row[x])
            x++;
        printf("frame %ju: the first edge is at x=%u\n", (uintmax_t)result->frame.number, x);
    }
    rim_chain_result_release(result);
    return code;
}

int main(void) {
    rim_chain *chain = NULL;
    rim_error error;
    rim_code code = rim_chain_open("median | sobel", NULL, &chain, &error);
    /* The device works on the pending frames while we draw the next one. */
    for (int number = 0; !code && (number < FRAMES || rim_chain_pending(chain));) {
        if (number < FRAMES && rim_chain_pending(chain) < RIM_CHAIN_PENDING_MAX)
            code = submit_frame(chain, number++, &error);
        else
            code = print_result(chain, &error);
    }
    if (code)
        fprintf(stderr, "%s\n", error.text);
    rim_chain_close(chain);
    return code != RIM_OK;
}
