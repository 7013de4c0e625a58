/* The self-test: a small chain, run on a device and compared with pixels that the host computes.
 * Some drivers compile our kernels without complaint and then give wrong pixels. Any thread may
 * call. */
#pragma once

#include "kernels/runtime/opencl.h"

/* Takes about a second. Success is cached for this device, driver and kernel source. A failure is
 * not cached, because its cause may be temporary. */
bool selftest_run(const struct device *device, struct error *error);
