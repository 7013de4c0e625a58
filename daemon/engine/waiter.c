#include "daemon/engine/waiter.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "daemon/engine/watchdog.h"

struct waiter {
    uv_async_t wake;
    void (*on_complete)(void *item);
    void (*on_event)(void *context, cl_int status);
    void *context;
    uv_thread_t thread;
    uv_sem_t pending;

    struct {
        cl_event event;
        void *item;
        cl_int status;
    } queue[WAITER_EVENTS_MAX];
    size_t added, told;
    atomic_size_t waited;
    atomic_bool ending;
};

static void wait_for_events(void *argument) {
    struct waiter *waiter = argument;
    for (size_t next = 0;; next = (next + 1) % WAITER_EVENTS_MAX) {
        uv_sem_wait(&waiter->pending);
        if (waiter->ending)
            return;
        struct watchdog_timer *timer = watchdog_begin("finishing a frame", WATCHDOG_BRIEF);
        const cl_event *event = &waiter->queue[next].event;
        waiter->queue[next].status = *event ? clWaitForEvents(1, event) : CL_SUCCESS;
        if (waiter->queue[next].status == CL_SUCCESS)
            waiter->on_complete(waiter->queue[next].item);
        watchdog_end(timer);
        waiter->waited++;
        uv_async_send(&waiter->wake);
    }
}

/* Those that end meanwhile wake the loop again, so that the sockets get their turn. */
static void tell(uv_async_t *wake) {
    struct waiter *waiter = wake->data;
    for (size_t end = waiter->waited; waiter->told != end;)
        waiter->on_event(waiter->context, waiter->queue[waiter->told++ % WAITER_EVENTS_MAX].status);
}

struct waiter *waiter_create(uv_loop_t *loop, void (*on_complete)(void *item),
                             void (*on_event)(void *context, cl_int status), void *context) {
    struct waiter *waiter = must(calloc(1, sizeof *waiter));
    waiter->on_complete = on_complete;
    waiter->on_event = on_event;
    waiter->context = context;
    waiter->wake.data = waiter;
    bool started = uv_async_init(loop, &waiter->wake, tell) == 0 &&
                   uv_sem_init(&waiter->pending, 0) == 0 &&
                   uv_thread_create(&waiter->thread, wait_for_events, waiter) == 0;
    return must(started ? waiter : NULL);
}

static void free_waiter(uv_handle_t *wake) {
    free(wake->data);
}

void waiter_destroy(struct waiter *waiter) {
    waiter->ending = true;
    uv_sem_post(&waiter->pending);
    uv_thread_join(&waiter->thread);
    uv_sem_destroy(&waiter->pending);
    uv_close((uv_handle_t *)&waiter->wake, free_waiter);
}

void waiter_add(struct waiter *waiter, cl_event event, void *item) {
    size_t index = waiter->added++ % WAITER_EVENTS_MAX;
    waiter->queue[index].event = event;
    waiter->queue[index].item = item;
    uv_sem_post(&waiter->pending);
}
