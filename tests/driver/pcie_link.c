#include "tests/driver/pcie_link.h"

#include <string.h>
#include <uv.h>

#include "daemon/engine/pool.h"
#include "kernels/runtime/device_queue.h"

enum { SLOTS = 4, BATCH = 256 };

/* The first queue uploads, and the second downloads or uploads too, so neither ever waits. */
static bool saturate(struct device_queue *queues, struct slot **slots, size_t size, bool both_ways,
                     struct error *error) {
    cl_mem down = device_queue_buffer(&queues[1], STORAGE_RESULTS, 0, size, error);
    bool ok = down;
    for (int i = 0; ok && i < BATCH; i++) {
        struct host_buffer frame = {slot_data(slots[i % 2]), size};
        ok = device_queue_upload(&queues[both_ways ? 0 : i % 2], &frame, size, NULL, error) &&
             (!both_ways || device_queue_download(&queues[1], down, slot_data(slots[2 + i % 2]),
                                                  size, NULL, error));
        clFlush(queues[0].commands);
        clFlush(queues[1].commands);
    }
    clFinish(queues[0].commands);
    clFinish(queues[1].commands);
    return ok;
}

bool pcie_link_measure(const struct device *device, size_t size, bool both_ways, double seconds,
                       double *rate, struct error *error) {
    struct pool *pool = pool_create(device, size, SLOTS, false, error);
    if (!pool)
        return false;
    struct slot *slots[SLOTS];
    for (int i = 0; i < SLOTS; i++) {
        slots[i] = pool_take(pool);
        memset(slot_data(slots[i]), i, size);
    }
    struct device_queue queues[2] = {0};
    bool ok = device_queue_init(&queues[0], device, false, error) &&
              device_queue_init(&queues[1], device, false, error) &&
              saturate(queues, slots, size, both_ways, error);
    uint64_t start_ns = uv_hrtime();
    double spent = 0;
    for (int batches = 1; ok && spent < seconds; batches++) {
        ok = saturate(queues, slots, size, both_ways, error);
        spent = (double)(uv_hrtime() - start_ns) / NS_PER_S;
        *rate = batches * BATCH / spent;
    }
    device_queue_clear(&queues[0]);
    device_queue_clear(&queues[1]);
    pool_destroy(pool);
    return ok;
}
