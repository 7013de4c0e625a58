/* An order: a kernel that a program needs, on its way from source to something that can be
 * launched. One thread at a time. */
#pragma once

#include "kernels/runtime/opencl.h"

/* How a kernel is launched, which some drivers compile into it. */
struct kernel_shape {
    size_t group_x, group_y; /* zeros for a kernel that gets no first launch */
    size_t buffer_count;     /* its arguments after the struct launch */
};

struct kernel_shape kernel_shape_of(const struct pass *pass);

struct kernel_order {
    char *source;
    struct kernel_shape shape;
    unsigned char *binary; /* NULL until it has been compiled, or read from the cache */
    size_t binary_size;
    cl_kernel kernel; /* NULL while the order is open */
};

/* Start with all zeros. It owns all that its orders point to. */
struct kernel_orders {
    struct kernel_order *items;
    size_t count;
};

/* Adds an order with a copy of the source, unless there is one for that source. */
struct kernel_order *kernel_orders_add(struct kernel_orders *orders, const char *source,
                                       struct kernel_shape shape);

/* NULL if there is none for this source. */
struct kernel_order *kernel_orders_find(const struct kernel_orders *orders, const char *source);

size_t kernel_orders_count_open(const struct kernel_orders *orders);
void kernel_orders_clear(struct kernel_orders *orders);

/* Takes `binary`, which may be NULL, and frees the one before. */
void kernel_order_set_binary(struct kernel_order *order, unsigned char *binary, size_t size);
