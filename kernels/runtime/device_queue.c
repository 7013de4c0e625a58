#include "kernels/runtime/device_queue.h"

static cl_int zeros[BATCH_MAX * (REDUCTIONS_HEAD + REDUCTIONS_BINS)];

bool device_queue_init(struct device_queue *queue, const struct device *device, bool profiles,
                       struct error *error) {
    cl_int status = CL_SUCCESS;
    *queue = (struct device_queue){device};
    queue->commands = clCreateCommandQueue(device->context, device->id,
                                           profiles ? CL_QUEUE_PROFILING_ENABLE : 0, &status);
    if (queue->commands)
        queue->reductions =
            clCreateBuffer(device->context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, &status);
    return opencl_check(status, "make a queue", error);
}

void device_queue_clear(struct device_queue *queue) {
    device_queue_shrink(queue);
    if (queue->reductions)
        clReleaseMemObject(queue->reductions);
    if (queue->commands)
        clReleaseCommandQueue(queue->commands);
    *queue = (struct device_queue){0};
}

bool device_queue_recover(struct device_queue *queue, struct error *error) {
    return device_queue_upload(queue, &(struct slot){zeros}, queue->reductions, sizeof zeros, NULL,
                               error) &&
           opencl_check(clFinish(queue->commands), "finish a frame", error);
}

static void release(struct device_queue *queue, enum queue_buffer which) {
    if (queue->buffers[which])
        clReleaseMemObject(queue->buffers[which]);
    queue->buffers[which] = NULL;
}

void device_queue_shrink(struct device_queue *queue) {
    for (enum queue_buffer which = 0; which < QUEUE_BUFFERS; which++)
        release(queue, which);
}

cl_mem device_queue_buffer(struct device_queue *queue, enum queue_buffer which, size_t size,
                           struct error *error) {
    if (queue->buffers[which] && queue->sizes[which] >= size)
        return queue->buffers[which];
    release(queue, which);
    cl_int status = CL_SUCCESS;
    queue->sizes[which] = size_class(size);
    queue->buffers[which] = clCreateBuffer(queue->device->context, CL_MEM_READ_WRITE,
                                           queue->sizes[which] + SLACK_BYTES, NULL, &status);
    return opencl_check(status, "make a buffer", error) ? queue->buffers[which] : NULL;
}

cl_mem device_queue_buffer_for(struct device_queue *queue, enum queue_buffer which,
                               const struct slot *slot, struct error *error) {
    return queue->device->target.cpu ? slot->buffer
                                     : device_queue_buffer(queue, which, slot->size, error);
}

/* Between a buffer and the memory that it wraps, these copy nothing. */

bool device_queue_upload(struct device_queue *queue, const struct slot *slot, cl_mem buffer,
                         size_t size, cl_event *event, struct error *error) {
    return opencl_check(clEnqueueWriteBuffer(queue->commands, buffer, CL_FALSE, 0, size, slot->data,
                                             0, NULL, event),
                        "upload the frame", error);
}

bool device_queue_download(struct device_queue *queue, cl_mem buffer, void *target, size_t size,
                           cl_event *event, struct error *error) {
    return opencl_check(
        clEnqueueReadBuffer(queue->commands, buffer, CL_FALSE, 0, size, target, 0, NULL, event),
        "download the result", error);
}
