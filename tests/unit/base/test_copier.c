#include "tests/unit/unit.h"

#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

#include "proto/base/copier.h"

enum { GAP = 100, GUARD = 0xA5, FRAMES_MAX = 64 };

struct trial {
    size_t size, count;
    const void *sources[FRAMES_MAX];
    struct copy copy;
    unsigned char *frames;
};

static struct trial trials[] = {{3999999, 1}, {1, 1},           {526451, 5},
                                {2 << 20, 1}, {15, FRAMES_MAX}, {65025, FRAMES_MAX}};

static struct copy *prepare(struct trial *trial, bool bypasses_cache) {
    size_t size = trial->size, count = trial->count, pitch = size + GAP;
    trial->frames = must(malloc(count * size));
    for (size_t i = 0; i < count * size; i++)
        trial->frames[i] = (unsigned char)(i % 251);
    for (size_t i = 0; i < count; i++)
        trial->sources[i] = trial->frames + i * size;
    char *target = memset(must(malloc(count * pitch)), GUARD, count * pitch);
    trial->copy = (struct copy){trial->sources, count, size, target, pitch, bypasses_cache};
    return &trial->copy;
}

static void check(struct trial *trial) {
    unsigned char guards[GAP];
    memset(guards, GUARD, GAP);
    for (size_t i = 0; i < trial->count; i++) {
        const char *copied = trial->copy.target + i * trial->copy.pitch;
        assert_int_equal(memcmp(copied, trial->sources[i], trial->size), 0);
        assert_memory_equal(copied + trial->size, guards, GAP);
    }
    free(trial->frames);
    free(trial->copy.target);
}

static void on_copied(void *copied) {
    sem_post(copied);
}

TEST(copies_under_way_together_fill_their_frames_and_nothing_else) {
    sem_t copied;
    sem_init(&copied, 0, 0);
    struct copier *copier = copier_create(3, on_copied, &copied);
    for (int bypasses_cache = 0; bypasses_cache < 2; bypasses_cache++) {
        for (size_t i = 0; i < COUNT(trials); i++)
            copier_start(copier, prepare(&trials[i], bypasses_cache));
        for (size_t i = 0; i < COUNT(trials); i++) {
            while (!copy_is_done(&trials[i].copy))
                sem_wait(&copied);
            check(&trials[i]);
        }
    }
    copier_destroy(copier);
    sem_destroy(&copied);
}

TEST(a_copy_that_is_run_is_complete_with_or_without_threads) {
    for (size_t threads = 0; threads <= 3; threads += 3) {
        struct copier *copier = copier_create(threads, NULL, NULL);
        for (size_t i = 0; i < COUNT(trials); i++) {
            copier_run(copier, prepare(&trials[i], i % 2 == 0));
            check(&trials[i]);
        }
        copier_destroy(copier);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_under_way_together_fill_their_frames_and_nothing_else),
        cmocka_unit_test(a_copy_that_is_run_is_complete_with_or_without_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
