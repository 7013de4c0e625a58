/* Turns source into kernels, and remembers the result in memory and in the cache. Any thread may
 * call, but building takes seconds, so the loop's does not. */
#pragma once

#include "kernels/runtime/opencl.h"

struct compiler *compiler_create(const struct device *device);
void compiler_destroy(struct compiler *compiler);

/* A new instance of the source's kernel `run`, or NULL and what the compiler said. */
cl_kernel compiler_build(struct compiler *compiler, const char *source, struct error *error);

/* How many programs it has compiled, or loaded from the cache. */
size_t compiler_count(const struct compiler *compiler);
