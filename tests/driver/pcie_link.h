/* The limit of the link between host and device, measured without the engine. */
#pragma once

#include "kernels/runtime/device.h"

/* How many times a second `size` pinned bytes go up, with `both_ways` while as many come down. */
bool pcie_link_measure(const struct device *device, size_t size, bool both_ways, double seconds,
                       double *rate, struct error *error);
