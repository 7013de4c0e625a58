/* A lane: one in-order queue, and the device's memory for the one job at a time that it works on.
 * One thread at a time may call. */
#pragma once

#include "daemon/compute/pool.h"

enum lane_buffer { LANE_INPUT, LANE_OUTPUT, LANE_EVEN, LANE_ODD, LANE_SCRATCH, LANE_BUFFERS };

/* Where the heads of the findings land in a result's slot: in its slack. */
static inline union parameter *slot_findings(const struct slot *slot) {
    return (union parameter *)((char *)slot->data + round_up(slot->size, sizeof(union parameter)));
}

struct lane {
    const struct device *device;
    cl_command_queue queue;
    cl_mem findings;
    cl_mem buffers[LANE_BUFFERS];
    size_t sizes[LANE_BUFFERS];
};

/* Clear the lane afterwards, whatever this returns. */
bool lane_init(struct lane *lane, const struct device *device, bool profiles, struct error *error);
void lane_clear(struct lane *lane);

/* After a job could not be enqueued whole: waits for the part that was, and clears what it left. */
bool lane_recover(struct lane *lane, struct error *error);

/* Gives the buffers back; commands that use them go on. */
void lane_shrink(struct lane *lane);

/* The buffer, grown to `size` and the slack if need be, or NULL. */
cl_mem lane_buffer(struct lane *lane, enum lane_buffer which, size_t size, struct error *error);

/* What kernels use for a slot: the slot itself where the device shares the host's memory. */
cl_mem lane_buffer_for(struct lane *lane, enum lane_buffer which, const struct slot *slot,
                       struct error *error);

/* These only enqueue. `event` may be NULL. */
bool lane_upload(struct lane *lane, const struct slot *slot, cl_mem buffer, size_t size,
                 cl_event *event, struct error *error);
bool lane_download(struct lane *lane, cl_mem buffer, void *target, size_t size, cl_event *event,
                   struct error *error);
