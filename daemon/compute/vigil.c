#include "daemon/compute/vigil.h"

#include <pthread.h>
#include <stdatomic.h>

#include "proto/clock.h"

/* Ticks are counted, not seconds, so that time spent suspended is no hang. */
enum { TICKS_A_LIMIT = 8, VIGILS_MAX = 64 };

struct vigil {
    const char *_Atomic what; /* NULL while it is vacant */
    atomic_int ticks, patience;
};

/* The last is shared by all that find no other, and is not watched. */
static struct vigil vigils[VIGILS_MAX + 1];
static double limit;
static void (*give_up)(const char *what, double seconds);

static void *keep_watch(void *unused) {
    for (uint64_t ns = (uint64_t)(limit * NS_PER_S / TICKS_A_LIMIT);;) {
        nanosleep(&(struct timespec){(time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S)}, NULL);
        for (struct vigil *vigil = vigils; vigil < vigils + VIGILS_MAX; vigil++) {
            const char *what = vigil->what;
            int patience = vigil->patience;
            if (what && patience && vigil->ticks++ >= patience * TICKS_A_LIMIT)
                give_up(what, patience * limit);
        }
    }
    return unused;
}

void vigil_start(double limit_s, void (*on_hang)(const char *what, double seconds)) {
    pthread_t thread;
    limit = limit_s;
    give_up = on_hang;
    must(pthread_create(&thread, NULL, keep_watch, NULL) ? NULL : vigils);
    pthread_detach(thread);
}

struct vigil *vigil_begin(const char *what, int patience) {
    struct vigil *vigil = vigils;
    while (vigil < vigils + VIGILS_MAX &&
           !atomic_compare_exchange_strong(&vigil->what, &(const char *){NULL}, what))
        vigil++;
    vigil->ticks = 0;
    vigil->patience = patience;
    return vigil;
}

void vigil_end(struct vigil *vigil) {
    vigil->patience = 0;
    vigil->what = NULL;
}
