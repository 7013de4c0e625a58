/* One in-order OpenCL queue, with the device memory for the one job at a time that it works on. One
 * thread at a time may call. */
#pragma once

#include "kernels/graph/dispatch.h"
#include "kernels/runtime/host_buffer.h"

struct queue_buffer {
    cl_mem memory;
    size_t size;
};

struct device_queue {
    const struct device *device;
    cl_command_queue commands;
    struct queue_buffer buffers[STORAGE_RESULTS + 1][TEMPORARIES_MAX];
};

/* Clear the queue afterwards, whatever this returns. */
bool device_queue_init(struct device_queue *queue, const struct device *device, bool profiles,
                       struct error *error);
void device_queue_clear(struct device_queue *queue);

/* After a job could be enqueued only in part: waits for that part, and discards what it left. */
bool device_queue_recover(struct device_queue *queue, struct error *error);

/* Releases the buffers. Commands that use them still finish. */
void device_queue_shrink(struct device_queue *queue);

/* One of the queue's buffers, or NULL. If it had fewer than `size` bytes, it is replaced first. */
cl_mem device_queue_buffer(struct device_queue *queue, enum storage storage, size_t index,
                           size_t size, struct error *error);

/* What kernels use for the frames or results in `host`. On a CPU that is the host buffer itself, if
 * it is pinned; otherwise it is one of the queue's buffers. */
cl_mem device_queue_buffer_for(struct device_queue *queue, enum storage storage,
                               const struct host_buffer *host, struct error *error);

/* These only enqueue, and copy nothing where kernels use the host buffer itself. `event` may be
 * NULL. The upload returns the buffer that will hold the frames, or NULL. */
cl_mem device_queue_upload(struct device_queue *queue, const struct host_buffer *frames,
                           size_t size, cl_event *event, struct error *error);
bool device_queue_download(struct device_queue *queue, cl_mem buffer, void *target, size_t size,
                           cl_event *event, struct error *error);

/* `size` rounded up to one of four steps an octave, so that a growing frame seldom outgrows it. */
size_t size_class(size_t size);
