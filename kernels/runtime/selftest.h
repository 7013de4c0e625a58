/* The self-test: a small chain, run on a device and compared with pixels that the host computes.
 * Some drivers compile our kernels without complaint and then give wrong pixels. Any thread may
 * call. */
#pragma once

#include "kernels/runtime/opencl.h"

/* Takes a second or so. Success is cached for this device, driver and kernel source; a failure is
 * not, because its cause may pass. */
bool selftest_run(const struct device *device, struct error *error);
