/* Checks for events that do not wake the loop by themselves, such as a record in shared memory or
 * the end of a job. Waking a sleeping thread takes longer than a GPU needs for a small frame, so
 * the loop stays awake while an event is expected soon. Only the loop's thread may call. */
#pragma once

#include <sys/queue.h>
#include <uv.h>

#include "proto/base/base.h"

struct poller;

enum poll_state {
    POLL_NOTHING,
    POLL_EXPECTING, /* nothing has happened yet, but it is not worth sleeping */
    POLL_WORKED,
};

/* The caller fills in the first three fields, and keeps the source until it is off the list. */
struct poll_source {
    enum poll_state (*poll)(void *context);
    /* Optional. It arranges that the next event wakes the loop, after which the source is taken off
     * the list. It returns false if there is such an event already. */
    bool (*prepare_to_sleep)(void *context);
    void *context;
    bool is_listed;
    uint64_t due_ns; /* when poller_add_at is to add it, or 0 */
    LIST_ENTRY(poll_source) link;
};

/* With `spins`, the loop never sleeps. */
struct poller *poller_create(uv_loop_t *loop, bool spins);

/* The memory is freed when the loop next runs. */
void poller_destroy(struct poller *poller);

bool poller_spins(const struct poller *poller);

/* These may be called again, and from inside a source's functions. poller_add_at adds the source at
 * a time of clock_ns, which replaces any earlier request. poller_remove also cancels that. */
void poller_add(struct poller *poller, struct poll_source *source);
void poller_add_at(struct poller *poller, struct poll_source *source, uint64_t due_ns);
void poller_remove(struct poller *poller, struct poll_source *source);
