/* Host memory that the device can read and write at full speed. One thread at a time may call. */
#pragma once

#include "kernels/runtime/opencl.h"

/* The caller sets the first two fields. It owns `data`, which is aligned to a page and has
 * host_buffer_span(size) bytes. On a GPU, a part of a pinned buffer needs no pinning of its own. */
struct host_buffer {
    void *data;
    size_t size;
    cl_mem wrapper;           /* a CPU's kernels work on this in place */
    cl_command_queue mapping; /* a GPU's driver keeps the memory pinned while it is mapped */
    cl_mem device_copy;       /* of results that are downloaded only in part at first */
};

/* The size with the bytes that kernels may read past the end, in whole pages. */
size_t host_buffer_span(size_t size);

/* This is slow on a GPU. Unpin every buffer after its use, even if it was not pinned. */
bool host_buffer_pin(struct host_buffer *buffer, const struct device *device, struct error *error);
void host_buffer_unpin(struct host_buffer *buffer);
