/* The calls to the driver that turn an order's source into a program, a program into a binary, and
 * a binary into a program again. Any thread may call. */
#pragma once

#include "kernels/runtime/device_queue.h"
#include "kernels/runtime/kernel_order.h"

/* NULL with the compiler's message. */
cl_program binary_compile(const struct device *device, const struct kernel_order *order,
                          struct error *error);

/* NULL if the order has no binary, or the driver refuses it. */
cl_program binary_load(const struct device *device, const struct kernel_order *order,
                       struct error *error);

/* Gives the order the program's binary. PoCL's binary holds the code of the launches made so far,
 * so call this after binary_make_kernel. */
bool binary_extract(cl_program program, struct kernel_order *order, struct error *error);

/* Gives the order its kernel. Most drivers finish compiling at the first launch, so this makes one,
 * on a frame without pixels. `queue` starts as all zeros and is opened when it is needed. */
bool binary_make_kernel(const struct device *device, cl_program program, struct kernel_order *order,
                        struct device_queue *queue, struct error *error);

/* Gives each order a binary that another process can load and launch without compiling. It keeps a
 * binary that the order has, if that works. It launches kernels only on PoCL. */
bool binary_make_all(const struct device *device, struct kernel_orders *orders,
                     struct error *error);
