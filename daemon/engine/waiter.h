/* A thread that blocks on events in the order given, and tells the loop of each. Event callbacks
 * would need no thread, but NVIDIA's come some 15 ms late. Only the loop's thread may call. */
#pragma once

#include <uv.h>

#include "kernels/runtime/opencl.h"

enum { WAITER_EVENTS_MAX = 64 };

struct waiter;

/* For each event in turn: `on_complete` is called on the waiter's thread if the wait succeeded, and
 * then `on_event` on the loop's. */
struct waiter *waiter_create(uv_loop_t *loop, void (*on_complete)(void *item),
                             void (*on_event)(void *context, cl_int status), void *context);

/* Call with no event left. The memory goes when the loop runs. */
void waiter_destroy(struct waiter *waiter);

/* The event's queue has been flushed, and it stays the caller's. A NULL event completes once all
 * earlier events have. */
void waiter_add(struct waiter *waiter, cl_event event, void *item);
