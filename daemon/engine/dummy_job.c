#include "daemon/engine/dummy_job.h"

#include <stdlib.h>
#include <sys/param.h>

#include "daemon/engine/pool.h"
#include "daemon/engine/watchdog.h"
#include "kernels/graph/source.h"
#include "kernels/runtime/compiler.h"
#include "proto/base/clock.h"

/* NVIDIA's driver uses other code for uploads of up to 64 KiB than for those of frames. */
enum { UPLOAD_BYTES = 128 << 10, DOWNLOAD_BYTES = 1 << 10 };

/* A frame that comes during a dummy job waits for it, so they must be rare. A stream of 1,000
 * frames a second gets none. */
enum { PAUSE_NS = 1100 * 1000 };

struct dummy_job {
    struct device_queue *queue;
    struct pool *pool;
    cl_mem buffer;
    cl_kernel kernel;
    cl_event done;
    uint64_t started_ns;
};

/* Errors are ignored. If the device has a fault, the next frame reports it. */
static void start(struct dummy_job *job) {
    cl_command_queue commands = job->queue->commands;
    void *data = slot_data(job->pool->slots);
    size_t one = 1;
    clEnqueueWriteBuffer(commands, job->buffer, CL_FALSE, 0, UPLOAD_BYTES, data, 0, NULL, NULL);
    clSetKernelArg(job->kernel, 0, sizeof(cl_mem), &job->buffer);
    clEnqueueNDRangeKernel(commands, job->kernel, 1, NULL, &one, &one, 0, NULL, NULL);
    clEnqueueReadBuffer(commands, job->buffer, CL_FALSE, 0, DOWNLOAD_BYTES, data, 0, NULL,
                        &job->done);
    clFlush(commands);
}

void dummy_job_poll(struct dummy_job *job, uint64_t last_use_ns) {
    if (job->done) {
        cl_int state = CL_COMPLETE;
        clGetEventInfo(job->done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
        if (state > CL_COMPLETE)
            return;
        clReleaseEvent(job->done);
        job->done = NULL;
    }
    uint64_t now_ns = clock_ns();
    if (now_ns - MAX(last_use_ns, job->started_ns) < PAUSE_NS)
        return;
    job->started_ns = now_ns;
    start(job);
}

struct dummy_job *dummy_job_create(struct device_queue *queue, struct error *error) {
    const struct device *device = queue->device;
    struct dummy_job *job = must(malloc(sizeof *job));
    *job = (struct dummy_job){queue};
    cl_int status = CL_SUCCESS;
    job->buffer = clCreateBuffer(device->context, CL_MEM_READ_WRITE, UPLOAD_BYTES, NULL, &status);
    if (opencl_check(status, "make a buffer", error) &&
        (job->pool = pool_create(device, UPLOAD_BYTES, 1, false, error)) &&
        (job->kernel = compiler_build(device->compiler, source_file("runtime/dummy.cl"),
                                      (struct kernel_shape){0}, error)))
        return job;
    dummy_job_destroy(job);
    return NULL;
}

void dummy_job_destroy(struct dummy_job *job) {
    if (!job)
        return;
    struct watchdog_timer *timer = watchdog_begin("finishing a dummy job", WATCHDOG_BRIEF);
    clFinish(job->queue->commands);
    watchdog_end(timer);
    if (job->done)
        clReleaseEvent(job->done);
    if (job->kernel)
        clReleaseKernel(job->kernel);
    if (job->buffer)
        clReleaseMemObject(job->buffer);
    if (job->pool)
        pool_destroy(job->pool);
    free(job);
}
