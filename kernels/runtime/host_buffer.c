#include "kernels/runtime/host_buffer.h"

#include <unistd.h>

/* NVIDIA's driver pins the whole buffer. It copies the mapped part at each mapping and unmapping,
 * and frames wait meanwhile. */
enum { MAPPED_BYTES = 4096 };

size_t host_buffer_span(size_t size) {
    return round_up(size + SLACK_BYTES, (size_t)getpagesize());
}

bool host_buffer_pin(struct host_buffer *buffer, const struct device *device, struct error *error) {
    cl_int status = CL_SUCCESS;
    size_t span = host_buffer_span(buffer->size);
    buffer->wrapper =
        clCreateBuffer(device->context, CL_MEM_USE_HOST_PTR, span, buffer->data, &status);
    if (buffer->wrapper && !device->target.cpu &&
        clEnqueueMapBuffer(device->mappings, buffer->wrapper, CL_TRUE,
                           CL_MAP_WRITE_INVALIDATE_REGION, 0, MAPPED_BYTES, 0, NULL, NULL, &status))
        buffer->mapping = device->mappings;
    return opencl_check(status, "pin memory for frames", error);
}

void host_buffer_unpin(struct host_buffer *buffer) {
    if (buffer->mapping) {
        clEnqueueUnmapMemObject(buffer->mapping, buffer->wrapper, buffer->data, 0, NULL, NULL);
        clFinish(buffer->mapping);
    }
    if (buffer->wrapper)
        clReleaseMemObject(buffer->wrapper);
    if (buffer->device_copy)
        clReleaseMemObject(buffer->device_copy);
    *buffer = (struct host_buffer){buffer->data, buffer->size};
}
