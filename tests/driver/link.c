#include "tests/driver/link.h"

#include <string.h>
#include <uv.h>

#include "daemon/compute/lane.h"

enum { SLOTS = 4, BATCH = 256 };

/* One queue only uploads and the other only downloads, so neither ever waits. */
static bool saturate(struct lane *lanes, struct slot **slots, size_t size, struct error *error) {
    cl_mem up = lane_buffer(&lanes[0], LANE_INPUT, size, error);
    cl_mem down = lane_buffer(&lanes[1], LANE_OUTPUT, size, error);
    bool ok = up && down;
    for (int i = 0; ok && i < BATCH; i++) {
        ok = lane_upload(&lanes[0], slots[i % 2], up, size, NULL, error) &&
             lane_download(&lanes[1], down, slots[2 + i % 2]->data, size, NULL, error);
        clFlush(lanes[0].queue);
        clFlush(lanes[1].queue);
    }
    clFinish(lanes[0].queue);
    clFinish(lanes[1].queue);
    return ok;
}

bool link_measure(const struct device *device, size_t size, double seconds, double *rate,
                  struct error *error) {
    struct pool *pool = pool_create(device, size, SLOTS, false, error);
    if (!pool)
        return false;
    struct slot *slots[SLOTS];
    for (int i = 0; i < SLOTS; i++) {
        slots[i] = pool_take(pool);
        memset(slots[i]->data, i, size);
    }
    struct lane lanes[2] = {0};
    bool ok = lane_init(&lanes[0], device, false, error) &&
              lane_init(&lanes[1], device, false, error) && saturate(lanes, slots, size, error);
    uint64_t start_ns = uv_hrtime();
    double spent = 0;
    for (int batches = 1; ok && spent < seconds; batches++) {
        ok = saturate(lanes, slots, size, error);
        spent = (double)(uv_hrtime() - start_ns) / NS_PER_S;
        *rate = batches * BATCH / spent;
    }
    lane_clear(&lanes[0]);
    lane_clear(&lanes[1]);
    pool_destroy(pool);
    return ok;
}
