/* Sends or reads numbered frames through librimlight. The daemon's address is in RIMLIGHT_AT.
 *
 *     traffic send WIDTH HEIGHT DTYPE COUNT FPS stamp|copy [FILE]
 *     traffic read all|latest|copy COUNT PAUSE_US copy|edges|table|any [FILE]
 *
 * A frame is FILE's pixels, or zeros, with its number stamped on a corner; with `stamp` a slot is
 * filled only once. The reader checks that corner as the chain `copy` leaves it, or as
 * `median | sobel` does; a table must equal the first one that had the same stamp, and `any` checks
 * nothing. With `copy` it copies each result out first. It ends at frame COUNT - 1, leaves that in
 * FILE, and prints JSON. FILE.times gets each frame's times of commit, arrival and reading.
 */
#include <rimlight.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "proto/base/clock.h"
#include "proto/base/file.h"

enum {
    TIMEOUT_MS = 60000,
    CORNER = 4,
    STAMPS = 61,
    SLOTS_MAX = 4096,
    SOURCES = 8,
    WARM_UP_SHARE = 5
};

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
    size_t i = (uintptr_t)slot / 4096 * 2654435761U / 65536 % SLOTS_MAX;
    while (seen[i] && seen[i] != slot)
        i = (i + 1) % SLOTS_MAX;
    bool known = seen[i];
    seen[i] = slot;
    return !known;
}

/* A frame that is late is not made up for. */
static void wait_for_next_frame(size_t fps) {
    static uint64_t due_ns;
    const char *spins = getenv("RIMLIGHT_SPIN");
    due_ns = MAX(due_ns + NS_PER_S / fps, clock_ns());
    for (uint64_t now_ns = 0; (now_ns = clock_ns()) < due_ns;)
        if (!spins || !*spins)
            clock_sleep(1e-9 * (double)(due_ns - now_ns));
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
    char *sources = must(malloc(copies * SOURCES * size + 1)); /* as a camera's library has them */
    for (size_t i = 0; copies && i < SOURCES; i++)
        memcpy(sources + i * size, image, size);
    for (; frame.number < count; frame.number++) {
        void *pixels = copies ? sources + frame.number % SOURCES * size : NULL;
        if (!copies)
            check(rim_producer_acquire(producer, size, TIMEOUT_MS, &pixels, &error));
        if (!copies && (!rim_producer_slots(producer) || is_new(pixels)))
            memcpy(pixels, image, size);
        stamp(pixels, &frame, pixel_size);
        if (fps)
            wait_for_next_frame(fps);
        frame.time_ns = clock_unix_ns();
        check(copies ? rim_producer_send(producer, &frame, pixels, size, TIMEOUT_MS, &error)
                     : rim_producer_commit(producer, pixels, &frame, &error));
    }
    free(sources);
    check(rim_producer_flush(producer, TIMEOUT_MS, &error));
    rim_producer_close(producer);
    free(image);
    return processed != count;
}

static void save(const char *path, const char *suffix, const void *bytes, size_t size) {
    char *name = text_format("%s%s", path, suffix);
    FILE *file = must(fopen(name, "wb"));
    fwrite(bytes, 1, size, file);
    fclose(file);
    free(name);
}

/* The pixels stay valid until the next call. */
static rim_result copy_of(const rim_result *result) {
    static void *pixels;
    static size_t size;
    if (result->size >= size)
        pixels = must(realloc(pixels, size = result->size + 1));
    rim_result copy = *result;
    rim_result_copy(result, pixels);
    copy.pixels = pixels;
    return copy;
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
    uint64_t(*times)[3] = must(calloc(count, sizeof *times)), next = 0;
    bool copies = strcmp(words[0], "copy") == 0;
    rim_subscriber *subscriber = NULL;
    check(rim_subscriber_open(NULL, NULL, strcmp(words[0], "latest") ? RIM_ALL : RIM_LATEST,
                              TIMEOUT_MS, &subscriber, &error));
    double began = 0, ended = 0;
    while (next < count) {
        const rim_result *result = NULL;
        check(rim_subscriber_read(subscriber, TIMEOUT_MS, &result, &error));
        rim_result seen = copies ? copy_of(result) : *result;
        const rim_frame *frame = &result->frame;
        ended = clock_seconds();
        if (frame->number < count / WARM_UP_SHARE)
            began = ended;
        else
            timed++;
        if (read < count)
            memcpy(times[read], (uint64_t[]){frame->time_ns, result->received_ns, clock_unix_ns()},
                   sizeof *times);
        wrong += strcmp(words[3], "any") != 0 && !is_right(&seen, words[3]);
        repeats += frame->number < next;
        restarts += result->restarted;
        lost += result->lost_before;
        next = frame->number < next ? next : frame->number + 1;
        if (next == count && words[4])
            save(words[4], "", seen.pixels, seen.size);
        rim_subscriber_release(subscriber, result);
        if (++read % 100 == 0 && pause_us)
            clock_sleep(100e-6 * (double)pause_us);
    }
    if (words[4])
        save(words[4], ".times", times, MIN(read, count) * sizeof *times);
    printf("{\"read\":%zu,\"lost\":%zu,\"wrong\":%zu,\"repeats\":%zu,\"restarts\":%zu,\"local\":%d,"
           "\"per_s\":%f}\n",
           read, lost, wrong, repeats, restarts, rim_subscriber_is_local(subscriber),
           (double)timed / (ended - began));
    rim_subscriber_close(subscriber);
    free(times);
    return EXIT_SUCCESS;
}

int main(int count, char **words) {
    if (count >= 8 && strcmp(words[1], "send") == 0)
        return send_frames(words + 2);
    return count >= 6 ? read_results(words + 2) : EXIT_FAILURE;
}
