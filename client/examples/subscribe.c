/* Prints a line for each of 100 results, using its own event loop. It also compiles as C++.
 *
 *     cc subscribe.c $(pkg-config --cflags --libs rimlight) -o subscribe
 */
#include <poll.h>
#include <rimlight.h>
#include <stdio.h>

enum { FRAMES = 100, TIMEOUT_MS = 60000 };

int main(void) {
    rim_subscriber *subscriber = NULL;
    rim_error error;
    rim_code code =
        rim_subscriber_open(NULL, "cam1/main", RIM_ALL, TIMEOUT_MS, &subscriber, &error);
    for (int count = 0; !code && count < FRAMES;) {
        const rim_result *result = NULL;
        code = rim_subscriber_read(subscriber, 0, &result, &error);
        if (code == RIM_OK) {
            printf("frame %ju: %ux%u %s, %ju lost before\n", (uintmax_t)result->frame.number,
                   result->frame.width, result->frame.height, result->frame.dtype,
                   (uintmax_t)result->lost_before);
            rim_subscriber_release(subscriber, result);
            count++;
        } else if (code == RIM_TIMEOUT || code == RIM_DISCONNECTED) {
            struct pollfd waiting = {rim_subscriber_descriptor(subscriber), POLLIN, 0};
            poll(&waiting, 1, -1);
            code = RIM_OK;
        }
    }
    if (code)
        fprintf(stderr, "%s\n", error.text);
    rim_subscriber_close(subscriber);
    return code != RIM_OK;
}
