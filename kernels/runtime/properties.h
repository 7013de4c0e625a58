/* What a driver says about a device, which need not be open. Any thread may call. */
#pragma once

#include "kernels/runtime/opencl.h"

/* Fills in all of `device` but its number, its context, its queues, its compilers and the reason
 * for its choice. Fails if a query fails or the device's OpenCL is too old; what the driver did
 * answer is filled in anyway. */
bool properties_read(cl_device_id id, struct device *device, struct error *error);
