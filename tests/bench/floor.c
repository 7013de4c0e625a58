/* The least time that the hardware needs for a frame: an upload, a kernel that only copies, and a
 * download, all within one thread that never sleeps.
 *
 *     floor DEVICE FRAME_BYTES RESULT_BYTES COUNT FPS
 *
 * It prints each frame's time in nanoseconds. Both sizes are multiples of 16. */
#include <stdlib.h>
#include <string.h>

#include "daemon/engine/pool.h"
#include "kernels/runtime/compiler.h"
#include "kernels/runtime/device_queue.h"
#include "proto/base/clock.h"

static const char source[] = "kernel void run(global const uint4 *in, global uint4 *out) {"
                             "    out[get_global_id(0)] = in[get_global_id(0)];"
                             "}";

static struct error error;

static void *check(void *made) {
    if (made)
        return made;
    fprintf(stderr, "floor: %s\n", error.text);
    exit(EXIT_FAILURE);
}

static void run_frame(struct device_queue *queue, cl_kernel kernel, const struct slot *frame,
                      size_t frame_bytes, void *result, size_t result_bytes) {
    cl_mem in = check(device_queue_upload(queue, &frame->host, frame_bytes, NULL, &error));
    cl_mem out = check(device_queue_buffer(queue, STORAGE_RESULTS, 0, result_bytes, &error));
    cl_event done = NULL;
    clSetKernelArg(kernel, 0, sizeof(cl_mem), &in);
    clSetKernelArg(kernel, 1, sizeof(cl_mem), &out);
    clEnqueueNDRangeKernel(queue->commands, kernel, 1, NULL, &(size_t){result_bytes / 16}, NULL, 0,
                           NULL, NULL);
    check(device_queue_download(queue, out, result, result_bytes, &done, &error) ? done : NULL);
    clFlush(queue->commands);
    for (cl_int state = CL_QUEUED; state > CL_COMPLETE;)
        clGetEventInfo(done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    clReleaseEvent(done);
}

int main(int count, char **words) {
    if (count != 6)
        return EXIT_FAILURE;
    size_t frame_bytes = strtoul(words[2], NULL, 10), result_bytes = strtoul(words[3], NULL, 10);
    uint64_t frames = strtoul(words[4], NULL, 10),
             period_ns = NS_PER_S / strtoul(words[5], NULL, 10);
    struct device *device = check(device_create(words[1], &error));
    struct device_queue queue;
    check(device_queue_init(&queue, device, false, &error) ? &queue : NULL);
    cl_kernel kernel =
        check(compiler_build(device->compiler, source, (struct kernel_shape){0}, &error));
    struct pool *pool = check(pool_create(device, frame_bytes, 2, false, &error));
    const struct slot *frame = pool_take(pool), *result = pool_take(pool);

    bool is_right = true;
    for (uint64_t number = 1; number <= frames; number++) {
        memcpy(slot_data(frame), &number, sizeof number);
        uint64_t start_ns = clock_ns();
        run_frame(&queue, kernel, frame, frame_bytes, slot_data(result), result_bytes);
        printf("%ju\n", (uintmax_t)(clock_ns() - start_ns));
        is_right &= memcmp(slot_data(result), &number, sizeof number) == 0;
        while (clock_ns() < start_ns + period_ns)
            ;
    }

    pool_destroy(pool);
    clReleaseKernel(kernel);
    device_queue_clear(&queue);
    device_destroy(device);
    return !is_right;
}
