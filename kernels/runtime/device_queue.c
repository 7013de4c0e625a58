#include "kernels/runtime/device_queue.h"

bool device_queue_init(struct device_queue *queue, const struct device *device, bool profiles,
                       struct error *error) {
    cl_int status = CL_SUCCESS;
    *queue = (struct device_queue){device};
    queue->commands = clCreateCommandQueue(device->context, device->id,
                                           profiles ? CL_QUEUE_PROFILING_ENABLE : 0, &status);
    return opencl_check(status, "make a queue", error);
}

void device_queue_clear(struct device_queue *queue) {
    device_queue_shrink(queue);
    if (queue->commands)
        clReleaseCommandQueue(queue->commands);
    *queue = (struct device_queue){0};
}

bool device_queue_recover(struct device_queue *queue, struct error *error) {
    device_queue_shrink(queue); /* the zeroed buffers may not have been zeroed again */
    return opencl_check(clFinish(queue->commands), "finish a frame", error);
}

static void release(struct queue_buffer *buffer) {
    if (buffer->memory)
        clReleaseMemObject(buffer->memory);
    buffer->memory = NULL;
}

void device_queue_shrink(struct device_queue *queue) {
    for (size_t storage = 0; storage < COUNT(queue->buffers); storage++)
        for (size_t index = 0; index < TEMPORARIES_MAX; index++)
            release(&queue->buffers[storage][index]);
}

cl_mem device_queue_buffer(struct device_queue *queue, enum storage storage, size_t index,
                           size_t size, struct error *error) {
    struct queue_buffer *buffer = &queue->buffers[storage][index];
    if (buffer->memory && buffer->size >= size)
        return buffer->memory;
    release(buffer);
    cl_int status = CL_SUCCESS;
    buffer->size = size_class(size);
    buffer->memory = clCreateBuffer(queue->device->context, CL_MEM_READ_WRITE,
                                    buffer->size + SLACK_BYTES, NULL, &status);
    if (buffer->memory && storage == STORAGE_ZEROED)
        status = clEnqueueFillBuffer(queue->commands, buffer->memory, &(cl_int){0}, sizeof(cl_int),
                                     0, buffer->size, 0, NULL, NULL);
    if (!opencl_check(status, "make a buffer", error))
        release(buffer);
    return buffer->memory;
}

cl_mem device_queue_buffer_for(struct device_queue *queue, enum storage storage,
                               const struct host_buffer *host, struct error *error) {
    return queue->device->target.cpu && host->wrapper
               ? host->wrapper
               : device_queue_buffer(queue, storage, 0, host->size, error);
}

cl_mem device_queue_upload(struct device_queue *queue, const struct host_buffer *frames,
                           size_t size, cl_event *event, struct error *error) {
    cl_mem buffer = device_queue_buffer_for(queue, STORAGE_FRAMES, frames, error);
    return buffer && opencl_check(clEnqueueWriteBuffer(queue->commands, buffer, CL_FALSE, 0, size,
                                                       frames->data, 0, NULL, event),
                                  "upload the frame", error)
               ? buffer
               : NULL;
}

bool device_queue_download(struct device_queue *queue, cl_mem buffer, void *target, size_t size,
                           cl_event *event, struct error *error) {
    return opencl_check(
        clEnqueueReadBuffer(queue->commands, buffer, CL_FALSE, 0, size, target, 0, NULL, event),
        "download the result", error);
}

size_t size_class(size_t size) {
    size_t step = 16 * (size_t)1024;
    while (8 * step < size)
        step *= 2;
    return round_up(size ? size : 1, step);
}
