/* Compiles kernels in a helper process (compile_helper.h), so that a compiler which is slow, hangs
 * or crashes stops no stream. Any thread but the loop's may call. */
#pragma once

#include <stdatomic.h>

#include "kernels/runtime/kernel_order.h"

enum compile_outcome { COMPILE_DONE, COMPILE_FAILED, COMPILE_TIMED_OUT };

/* Starts one helper for all open orders, waits for it, and gives the orders their binaries. It
 * kills the helper after the watchdog's long limit, or soon after `is_cancelled` is set. If no
 * helper can use the device, that is a failure on PoCL. On other devices the outcome is then
 * COMPILE_DONE, and the orders are left for compiler_finish to compile. */
enum compile_outcome compile_process_run(const struct device *device, struct kernel_orders *orders,
                                         const atomic_bool *is_cancelled, struct error *error);

/* The same, for device_create_with_compiler. */
external_compiler compile_process_compile;
