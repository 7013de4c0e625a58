#include "daemon/loop/workers.h"

#include <pthread.h>
#include <stdlib.h>

#include "daemon/loop/handle.h"

struct workers {
    uv_async_t wake;
    const char *name;
    size_t unfinished;
    bool is_destroyed;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    /* Each owner's oldest waiting task, in the order of their turns. Its `next` and `last` list the
     * owner's later tasks. */
    struct task *waiting;
    struct task *done, **done_end;
    size_t threads_needed; /* tasks that wait or run */
    bool is_ending;

    size_t threads_max, threads_started;
    pthread_t threads[];
};

/* Where the list points to the owner's oldest task, or the list's end. Call with the lock held. */
static struct task **find_owner(struct workers *workers, const void *owner) {
    struct task **link = &workers->waiting;
    while (*link && (*link)->owner != owner)
        link = &(*link)->next_owner;
    return link;
}

/* The owner's next task goes to the end of the list. Call with the lock held. */
static struct task *take_task(struct workers *workers) {
    struct task *task = workers->waiting;
    workers->waiting = task->next_owner;
    if (task->next) {
        task->next->last = task->last;
        *find_owner(workers, task->owner) = task->next;
    }
    task->next = NULL;
    return task;
}

static void *run_tasks(void *argument) {
    struct workers *workers = argument;
    pthread_setname_np(pthread_self(), workers->name);
    pthread_mutex_lock(&workers->lock);
    while (!workers->is_ending) {
        if (!workers->waiting) {
            pthread_cond_wait(&workers->changed, &workers->lock);
            continue;
        }
        struct task *task = take_task(workers);
        pthread_mutex_unlock(&workers->lock);
        task->run(task->context);
        pthread_mutex_lock(&workers->lock);
        *workers->done_end = task;
        workers->done_end = &task->next;
        workers->threads_needed--;
        pthread_mutex_unlock(&workers->lock);
        uv_async_send(&workers->wake);
        pthread_mutex_lock(&workers->lock);
    }
    pthread_mutex_unlock(&workers->lock);
    return NULL;
}

void workers_submit(struct workers *workers, struct task *task) {
    task->next = task->next_owner = NULL;
    workers->unfinished++;
    uv_ref((uv_handle_t *)&workers->wake);

    pthread_mutex_lock(&workers->lock);
    struct task **oldest = find_owner(workers, task->owner);
    *(*oldest ? &(*oldest)->last->next : oldest) = task;
    (*oldest)->last = task;
    bool needs_thread = ++workers->threads_needed > workers->threads_started;
    pthread_mutex_unlock(&workers->lock);
    pthread_cond_signal(&workers->changed);

    if (needs_thread && workers->threads_started < workers->threads_max)
        workers->threads_started +=
            !pthread_create(&workers->threads[workers->threads_started], NULL, run_tasks, workers);
    must(workers->threads_started ? workers : NULL);
}

static void end_threads(struct workers *workers) {
    pthread_mutex_lock(&workers->lock);
    workers->is_ending = true;
    pthread_mutex_unlock(&workers->lock);
    pthread_cond_broadcast(&workers->changed);
    for (size_t i = 0; i < workers->threads_started; i++)
        pthread_join(workers->threads[i], NULL);
    pthread_cond_destroy(&workers->changed);
    pthread_mutex_destroy(&workers->lock);
    handle_close_and_free_data(&workers->wake);
}

static void report_done(uv_async_t *wake) {
    struct workers *workers = wake->data;
    pthread_mutex_lock(&workers->lock);
    struct task *task = workers->done;
    workers->done = NULL;
    workers->done_end = &workers->done;
    pthread_mutex_unlock(&workers->lock);

    for (struct task *next = NULL; task; task = next) {
        next = task->next;
        task->on_done(task->context);
        workers->unfinished--;
    }
    if (workers->unfinished)
        return;
    uv_unref((uv_handle_t *)wake);
    if (workers->is_destroyed)
        end_threads(workers);
}

struct workers *workers_create(uv_loop_t *loop, const char *name, size_t threads_max) {
    struct workers *workers = must(calloc(1, sizeof *workers + threads_max * sizeof(pthread_t)));
    workers->name = name;
    workers->threads_max = threads_max;
    workers->done_end = &workers->done;
    pthread_mutex_init(&workers->lock, NULL);
    pthread_cond_init(&workers->changed, NULL);
    must(uv_async_init(loop, &workers->wake, report_done) ? NULL : workers);
    workers->wake.data = workers;
    uv_unref((uv_handle_t *)&workers->wake);
    return workers;
}

void workers_destroy(struct workers *workers) {
    workers->is_destroyed = true;
    if (!workers->unfinished)
        end_threads(workers);
}
