/* Sends or reads numbered frames through librimlight. The daemon's address is in RIMLIGHT_AT.
 *
 *     traffic send WIDTH HEIGHT DTYPE COUNT FPS stamp|copy [FILE]
 *     traffic read all|latest COUNT PAUSE_US copy|edges|table|any [FILE]
 *
 * A frame is FILE's pixels, or zeros, with its number stamped on a corner; with `stamp` a slot is
 * filled only once. The reader checks that corner as the chain `copy` leaves it, or as
 * `median | sobel` does; a table must equal the first one that had the same stamp, and `any` checks
 * nothing. It ends at frame COUNT - 1, leaves that in FILE, and prints JSON. */
#include <rimlight.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/base/clock.h"
#include "proto/base/file.h"

enum { TIMEOUT_MS = 60000, CORNER = 4, STAMPS = 61, SLOTS_MAX = 1024, WARM_UP_SHARE = 5 };

static rim_error error;

static void check(rim_code code) {
    if (code) {
        fprintf(stderr, "traffic: %s\n", error.text);
        exit(EXIT_FAILURE);
    }
}

static size_t number_of(const char *text) {
    return strtoul(text, NULL, 10);
}

static void count_ack(const rim_ack *ack, void *processed) {
    *(size_t *)processed += ack->outcome == RIM_PROCESSED;
}

static bool is_new(const void *slot) {
    static const void *seen[SLOTS_MAX];
    size_t i = 0;
    while (i < SLOTS_MAX - 1 && seen[i] && seen[i] != slot)
        i++;
    bool known = seen[i] == slot;
    seen[i] = slot;
    return !known;
}

/* The corner's left half is the stamp and its right half is zero: an edge of that height. */
static void stamp(char *pixels, const rim_frame *frame, size_t pixel_size) {
    for (size_t y = 0; y < CORNER; y++) {
        char *row = memset(pixels + y * frame->width * pixel_size, 0, CORNER * pixel_size);
        row[0] = row[pixel_size] = (char)(frame->number % STAMPS);
    }
}

static int send_frames(char **words) {
    rim_frame frame = {number_of(words[0]), number_of(words[1]), .dtype = words[2],
                       .has_number = true};
    size_t pixel_size = strcmp(frame.dtype, "uint8") == 0 ? 1 : 2,
           size = pixel_size * frame.width * frame.height;
    size_t count = number_of(words[3]), fps = number_of(words[4]), processed = 0;
    bool copies = strcmp(words[5], "copy") == 0;
    char *image =
        must(words[6] ? file_read(words[6], size, &size, &(struct error){0}) : calloc(size, 1));
    rim_producer *producer = NULL;
    check(rim_producer_open(NULL, NULL, TIMEOUT_MS, &producer, &error));
    rim_producer_on_ack(producer, count_ack, &processed);
    for (; frame.number < count; frame.number++) {
        void *pixels = NULL;
        check(rim_producer_acquire(producer, size, TIMEOUT_MS, &pixels, &error));
        if (copies || !rim_producer_slots(producer) || is_new(pixels))
            memcpy(pixels, image, size);
        stamp(pixels, &frame, pixel_size);
        if (fps)
            clock_sleep(1.0 / (double)fps);
        frame.time_ns = clock_unix_ns();
        check(rim_producer_commit(producer, pixels, &frame, &error));
    }
    check(rim_producer_flush(producer, TIMEOUT_MS, &error));
    rim_producer_close(producer);
    free(image);
    return processed != count;
}

static int compare(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void save(const rim_result *result, const char *path) {
    FILE *file = must(fopen(path, "wb"));
    fwrite(result->pixels, 1, result->size, file);
    fclose(file);
}

static bool is_right(const rim_result *result, const char *kind) {
    static struct {
        void *cells;
        size_t size;
    } tables[STAMPS];
    const rim_frame *frame = &result->frame;
    size_t stamp = frame->number % STAMPS;
    if (strcmp(kind, "table") != 0)
        return ((const uint8_t *)result->pixels)[result->size / frame->height / frame->width] ==
               stamp * (strcmp(kind, "copy") == 0 ? 1 : 4);
    if (!tables[stamp].cells) {
        tables[stamp].cells = memcpy(must(malloc(result->size + 1)), result->pixels, result->size);
        tables[stamp].size = result->size;
    }
    return result->size == tables[stamp].size &&
           memcmp(result->pixels, tables[stamp].cells, result->size) == 0;
}

static int read_results(char **words) {
    size_t count = number_of(words[1]), pause_us = number_of(words[2]);
    size_t read = 0, timed = 0, lost = 0, wrong = 0, repeats = 0, restarts = 0;
    uint64_t *ages = must(calloc(count, sizeof *ages)), next = 0;
    rim_subscriber *subscriber = NULL;
    check(rim_subscriber_open(NULL, NULL, strcmp(words[0], "all") == 0 ? RIM_ALL : RIM_LATEST,
                              TIMEOUT_MS, &subscriber, &error));
    double began = 0, ended = 0;
    while (next < count) {
        const rim_result *result = NULL;
        check(rim_subscriber_read(subscriber, TIMEOUT_MS, &result, &error));
        const rim_frame *frame = &result->frame;
        ended = clock_seconds();
        if (frame->number < count / WARM_UP_SHARE)
            began = ended;
        else if (timed < count)
            ages[timed++] = clock_unix_ns() - frame->time_ns;
        wrong += strcmp(words[3], "any") != 0 && !is_right(result, words[3]);
        repeats += frame->number < next;
        restarts += result->restarted;
        lost += result->lost_before;
        next = frame->number < next ? next : frame->number + 1;
        if (next == count && words[4])
            save(result, words[4]);
        rim_subscriber_release(subscriber, result);
        if (++read % 100 == 0 && pause_us)
            clock_sleep(100e-6 * (double)pause_us);
    }
    qsort(ages, timed, sizeof *ages, compare);
    printf("{\"read\":%zu,\"lost\":%zu,\"wrong\":%zu,\"repeats\":%zu,\"restarts\":%zu,\"local\":%d,"
           "\"per_s\":%f,\"p50_ns\":%ju,\"p99_ns\":%ju}\n",
           read, lost, wrong, repeats, restarts, rim_subscriber_is_local(subscriber),
           (double)timed / (ended - began), (uintmax_t)ages[timed / 2],
           (uintmax_t)ages[timed * 99 / 100]);
    rim_subscriber_close(subscriber);
    free(ages);
    return EXIT_SUCCESS;
}

int main(int count, char **words) {
    if (count >= 8 && strcmp(words[1], "send") == 0)
        return send_frames(words + 2);
    return count >= 6 ? read_results(words + 2) : EXIT_FAILURE;
}
