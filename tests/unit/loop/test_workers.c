#include "tests/unit/unit.h"

#include <string.h>

#include "daemon/loop/workers.h"

static uv_sem_t all_submitted;
static uv_barrier_t together;
static char order[8];
static size_t started, ended;

static void note_start(void *name) {
    if (!started)
        uv_sem_wait(&all_submitted);
    order[started++] = *(const char *)name;
}

static void meet_the_others(void *context) {
    (void)context;
    uv_barrier_wait(&together);
}

static void count_end(void *context) {
    (void)context;
    ended++;
}

static void run_tasks(struct task *tasks, size_t count, size_t threads) {
    uv_loop_t loop;
    uv_loop_init(&loop);
    uv_sem_init(&all_submitted, 0);
    ended = 0;
    struct workers *workers = workers_create(&loop, "test", threads);
    for (size_t i = 0; i < count; i++)
        workers_submit(workers, &tasks[i]);
    uv_sem_post(&all_submitted);
    workers_destroy(workers);
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_int_equal(ended, count);
    assert_int_equal(uv_loop_close(&loop), 0);
    uv_sem_destroy(&all_submitted);
}

TEST(an_owner_with_many_tasks_does_not_keep_another_waiting) {
    static char names[] = "abcdeX";
    struct task tasks[6];
    for (size_t i = 0; i < COUNT(tasks); i++)
        tasks[i] = (struct task){note_start, count_end, &names[i], &names[i == 5]};
    run_tasks(tasks, COUNT(tasks), 1);
    assert_true(strcmp(order, "aXbcde") == 0 || strcmp(order, "abXcde") == 0);
}

TEST(one_owner_can_use_all_threads) {
    struct task tasks[12];
    uv_barrier_init(&together, COUNT(tasks));
    for (size_t i = 0; i < COUNT(tasks); i++)
        tasks[i] = (struct task){meet_the_others, count_end};
    run_tasks(tasks, COUNT(tasks), COUNT(tasks));
    uv_barrier_destroy(&together);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_owner_with_many_tasks_does_not_keep_another_waiting),
        cmocka_unit_test(one_owner_can_use_all_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
