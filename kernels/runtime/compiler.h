/* Compiles source into kernels, and keeps the programs in memory and in the cache. Any thread may
 * call, but the event loop's thread should not, because compiling takes seconds. */
#pragma once

#include "kernels/runtime/opencl.h"

struct compiler *compiler_create(const struct device *device);
void compiler_destroy(struct compiler *compiler);

/* Returns a new instance of the source's kernel `run`, or NULL with the compiler's message. */
cl_kernel compiler_build(struct compiler *compiler, const char *source, struct error *error);

/* How many programs it has compiled, or loaded from the cache. */
size_t compiler_count(const struct compiler *compiler);
