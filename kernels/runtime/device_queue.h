/* A lane: one in-order queue, and the device's memory for the one job at a time that it works on.
 * One thread at a time may call. */
#pragma once

#include "daemon/engine/pool.h"

enum queue_buffer {
    QUEUE_INPUT,
    QUEUE_OUTPUT,
    QUEUE_EVEN,
    QUEUE_ODD,
    QUEUE_SCRATCH,
    QUEUE_BUFFERS
};

/* Where the heads of the findings land in a result's slot: in its slack. */
static inline union parameter *slot_reductions(const struct slot *slot) {
    return (union parameter *)((char *)slot->data + round_up(slot->size, sizeof(union parameter)));
}

struct device_queue {
    const struct device *device;
    cl_command_queue commands;
    cl_mem reductions;
    cl_mem buffers[QUEUE_BUFFERS];
    size_t sizes[QUEUE_BUFFERS];
};

/* Clear the lane afterwards, whatever this returns. */
bool device_queue_init(struct device_queue *queue, const struct device *device, bool profiles,
                       struct error *error);
void device_queue_clear(struct device_queue *queue);

/* After a job could not be enqueued whole: waits for the part that was, and clears what it left. */
bool device_queue_recover(struct device_queue *queue, struct error *error);

/* Gives the buffers back; commands that use them go on. */
void device_queue_shrink(struct device_queue *queue);

/* The buffer, grown to `size` and the slack if need be, or NULL. */
cl_mem device_queue_buffer(struct device_queue *queue, enum queue_buffer which, size_t size,
                           struct error *error);

/* What kernels use for a slot: the slot itself where the device shares the host's memory. */
cl_mem device_queue_buffer_for(struct device_queue *queue, enum queue_buffer which,
                               const struct slot *slot, struct error *error);

/* These only enqueue. `event` may be NULL. */
bool device_queue_upload(struct device_queue *queue, const struct slot *slot, cl_mem buffer,
                         size_t size, cl_event *event, struct error *error);
bool device_queue_download(struct device_queue *queue, cl_mem buffer, void *target, size_t size,
                           cl_event *event, struct error *error);
