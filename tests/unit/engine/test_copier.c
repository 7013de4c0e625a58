#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/engine/copier.h"

enum { GAP = 100, GUARD = 0xA5 };

struct trial {
    int width, height;
    size_t count;
    struct job job;
    struct copy copy;
    unsigned char *frames;
};

static void on_copied(void *context) {
    (void)context;
}

static void start(struct copier *copier, struct trial *trial) {
    size_t size = (size_t)trial->width * (size_t)trial->height, pitch = size + GAP;
    trial->job =
        (struct job){{trial->width, trial->height, {{SAMPLE_U8, 1}}}, .count = trial->count};
    trial->frames = must(malloc(trial->count * size));
    for (size_t i = 0; i < trial->count * size; i++)
        trial->frames[i] = (unsigned char)(i % 251);
    for (size_t i = 0; i < trial->count; i++)
        trial->job.frames[i].pixels = trial->frames + i * size;
    char *target = memset(must(malloc(trial->count * pitch)), GUARD, trial->count * pitch);
    trial->copy = (struct copy){&trial->job, target, pitch};
    copier_start(copier, &trial->copy);
}

static void check(struct trial *trial) {
    size_t size = trial->copy.pitch - GAP;
    unsigned char guards[GAP];
    memset(guards, GUARD, GAP);
    for (size_t i = 0; i < trial->count; i++) {
        const char *copied = trial->copy.target + i * trial->copy.pitch;
        assert_int_equal(memcmp(copied, trial->job.frames[i].pixels, size), 0);
        assert_memory_equal(copied + size, guards, GAP);
    }
    free(trial->frames);
    free(trial->copy.target);
}

TEST(copies_under_way_together_fill_their_frames_and_nothing_else) {
    static struct trial trials[] = {{2001, 1999, 1}, {1, 1, 1},         {701, 751, 5},
                                    {2048, 1024, 1}, {3, 5, BATCH_MAX}, {255, 255, BATCH_MAX}};
    uv_loop_t *loop = uv_default_loop();
    struct copier *copier = copier_create(loop, on_copied, NULL);
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < COUNT(trials); i++)
            start(copier, &trials[i]);
        for (size_t i = 0; i < COUNT(trials); i++) {
            while (!copy_is_done(&trials[i].copy))
                uv_run(loop, UV_RUN_ONCE);
            check(&trials[i]);
        }
    }
    copier_destroy(copier);
    uv_run(loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(loop), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_under_way_together_fill_their_frames_and_nothing_else),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
