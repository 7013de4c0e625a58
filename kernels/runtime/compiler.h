/* Compiles source into kernels, and keeps the programs in memory and in the cache. Any thread may
 * call, but the event loop's thread should not, because compiling takes seconds. */
#pragma once

#include "kernels/runtime/kernel_order.h"

struct compiler *compiler_create(const struct device *device);
void compiler_destroy(struct compiler *compiler);

/* Makes the kernels of the open orders whose programs are in memory or in the cache. It compiles
 * nothing, so orders may stay open. */
bool compiler_load(struct compiler *compiler, struct kernel_orders *orders, struct error *error);

/* Makes the kernels of all open orders from their binaries. It compiles an order that has no usable
 * binary, except on PoCL with an external compiler, where that is an error. */
bool compiler_finish(struct compiler *compiler, struct kernel_orders *orders, struct error *error);

/* Both steps for one source. Returns a new instance of its kernel `run`, or NULL. */
cl_kernel compiler_build(struct compiler *compiler, const char *source, struct kernel_shape shape,
                         struct error *error);

/* How many programs it has compiled, or loaded from the cache. */
size_t compiler_count(const struct compiler *compiler);
