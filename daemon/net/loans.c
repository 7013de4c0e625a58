#include "daemon/net/loans.h"

#include <pthread.h>
#include <stdlib.h>

#include "daemon/loop/handle.h"
#include "proto/base/base.h"

/* ThreadSanitizer cannot see that libzmq's pipes order a loan's beginning before its end. */
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#define TSAN_SYNC(direction, entry) __tsan_##direction(entry)
#else
#define TSAN_SYNC(direction, entry) (void)(entry)
#endif

struct active_loan {
    struct loan loan;
    struct loans *loans;
    struct active_loan *next;
};

struct loans {
    uv_async_t wake;
    void (*on_returned)(void *context);
    void *context;
    pthread_mutex_t lock;
    struct active_loan *ended; /* under the lock */
};

/* libzmq may call this on any thread. */
static void on_loan_ended(void *data, void *hint) {
    (void)data;
    struct active_loan *entry = hint;
    TSAN_SYNC(acquire, entry);
    struct loans *loans = entry->loans;
    pthread_mutex_lock(&loans->lock);
    entry->next = loans->ended;
    loans->ended = entry;
    pthread_mutex_unlock(&loans->lock);
    uv_async_send(&loans->wake);
}

static void release_ended(struct loans *loans) {
    pthread_mutex_lock(&loans->lock);
    struct active_loan *entry = loans->ended;
    loans->ended = NULL;
    pthread_mutex_unlock(&loans->lock);
    while (entry) {
        struct active_loan *next = entry->next;
        entry->loan.release(entry->loan.owner);
        free(entry);
        entry = next;
    }
}

static void on_wake(uv_async_t *wake) {
    struct loans *loans = wake->data;
    release_ended(loans);
    loans->on_returned(loans->context);
}

struct loans *loans_create(uv_loop_t *loop, void (*on_returned)(void *context), void *context) {
    struct loans *loans = must(malloc(sizeof *loans));
    *loans = (struct loans){.on_returned = on_returned, .context = context};
    pthread_mutex_init(&loans->lock, NULL);
    uv_async_init(loop, &loans->wake, on_wake);
    loans->wake.data = loans;
    return loans;
}

void loans_destroy(struct loans *loans) {
    release_ended(loans);
    pthread_mutex_destroy(&loans->lock);
    handle_close_and_free_data(&loans->wake);
}

void loans_lend(struct loans *loans, const struct loan *loan, zmq_msg_t *part) {
    struct active_loan *entry = must(malloc(sizeof *entry));
    *entry = (struct active_loan){*loan, loans};
    TSAN_SYNC(release, entry);
    if (zmq_msg_init_data(part, loan->data, loan->size, on_loan_ended, entry))
        must(NULL);
}
