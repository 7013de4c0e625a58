#include "daemon/compute/lane.h"

static cl_int zeros[BATCH_MAX * (FINDINGS_HEAD + FINDINGS_BINS)];

bool lane_init(struct lane *lane, const struct device *device, bool profiles, struct error *error) {
    cl_int status = CL_SUCCESS;
    *lane = (struct lane){device};
    lane->queue = clCreateCommandQueue(device->context, device->id,
                                       profiles ? CL_QUEUE_PROFILING_ENABLE : 0, &status);
    if (lane->queue)
        lane->findings =
            clCreateBuffer(device->context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, &status);
    return opencl_check(status, "make a queue", error);
}

void lane_clear(struct lane *lane) {
    lane_shrink(lane);
    if (lane->findings)
        clReleaseMemObject(lane->findings);
    if (lane->queue)
        clReleaseCommandQueue(lane->queue);
    *lane = (struct lane){0};
}

bool lane_recover(struct lane *lane, struct error *error) {
    return lane_upload(lane, &(struct slot){zeros}, lane->findings, sizeof zeros, NULL, error) &&
           opencl_check(clFinish(lane->queue), "finish a frame", error);
}

static void release(struct lane *lane, enum lane_buffer which) {
    if (lane->buffers[which])
        clReleaseMemObject(lane->buffers[which]);
    lane->buffers[which] = NULL;
}

void lane_shrink(struct lane *lane) {
    for (enum lane_buffer which = 0; which < LANE_BUFFERS; which++)
        release(lane, which);
}

cl_mem lane_buffer(struct lane *lane, enum lane_buffer which, size_t size, struct error *error) {
    if (lane->buffers[which] && lane->sizes[which] >= size)
        return lane->buffers[which];
    release(lane, which);
    cl_int status = CL_SUCCESS;
    lane->sizes[which] = size_class(size);
    lane->buffers[which] = clCreateBuffer(lane->device->context, CL_MEM_READ_WRITE,
                                          lane->sizes[which] + SLACK_BYTES, NULL, &status);
    return opencl_check(status, "make a buffer", error) ? lane->buffers[which] : NULL;
}

cl_mem lane_buffer_for(struct lane *lane, enum lane_buffer which, const struct slot *slot,
                       struct error *error) {
    return lane->device->target.cpu ? slot->buffer : lane_buffer(lane, which, slot->size, error);
}

/* Between a buffer and the memory that it wraps, these copy nothing. */

bool lane_upload(struct lane *lane, const struct slot *slot, cl_mem buffer, size_t size,
                 cl_event *event, struct error *error) {
    return opencl_check(
        clEnqueueWriteBuffer(lane->queue, buffer, CL_FALSE, 0, size, slot->data, 0, NULL, event),
        "upload the frame", error);
}

bool lane_download(struct lane *lane, cl_mem buffer, void *target, size_t size, cl_event *event,
                   struct error *error) {
    return opencl_check(
        clEnqueueReadBuffer(lane->queue, buffer, CL_FALSE, 0, size, target, 0, NULL, event),
        "download the result", error);
}
