/* What a chain remembers of one stream's earlier frames. It stays on the device. Instances for
 * edits of the chain share it, so it is reference counted. Any thread may share and release it;
 * only the thread that enqueues may do more. */
#pragma once

#include <stdatomic.h>

#include "kernels/graph/chain.h"
#include "kernels/runtime/opencl.h"

struct state {
    atomic_size_t users;
    cl_mem buffers[CHAIN_STAGES_MAX]; /* made at their first use */
    cl_event last_update;             /* the next update waits for it, on whichever queue */
    uint64_t frames;                  /* enqueued since it began; at 0 the buffers are not read */
    uint64_t planned;                 /* frames that are known to be enqueued next */
    uint64_t first_frame;             /* the number of the first frame of the result being made */
};

struct state *state_create(void);
struct state *state_share(struct state *state);
void state_release(struct state *state); /* takes NULL */

/* Makes the next frame the first, as after a failure. */
void state_reset(struct state *state);

/* NULL on an error. */
cl_mem state_buffer(struct state *state, const struct device *device, size_t index, size_t size,
                    struct error *error);

/* Keeps a reference to the event. */
bool state_set_last_update(struct state *state, cl_event event, struct error *error);
